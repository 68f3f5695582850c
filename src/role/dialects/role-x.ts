// role-x lenses.
import { isRecord } from "../../util/text.ts";
import { itemsOf } from "../selectors.ts";
import { type Data, type Dialect, defined, mapOf, plainItems, type Row } from "./dialect.ts";

/** A lens spreads over several top-level keys; they count only in a file that looks like one. */
const lens: Row = (_value, out) => {
  const { signals, threshold, status, defaultmode, qualitybar } = out.header;
  const kinds = (data: Data): Data =>
    defined({
      keywords: data.prompt_keywords,
      paths: data.paths,
      branches: data.branch_patterns,
      labels: data.linear_labels,
    });
  // An item such as `Tests: none fail` is a map to YAML.
  const line = (item: unknown) => (isRecord(item) ? Object.entries(item).map((pair) => pair.join(": ")) : String(item));
  const fields = {
    ...kinds(mapOf(signals)),
    weights: kinds(mapOf(mapOf(signals).weights)),
    threshold: threshold ?? mapOf(signals).threshold ?? 2,
    status: (status ?? "active") === "active" ? "active" : "candidate",
    mode: defaultmode,
    checklist: [qualitybar ?? []].flat().flatMap(line),
  };
  out.suggest("lens", defined(fields));
};

export const roleX: Dialect = {
  restrictions: {
    extends(value, out) {
      const parts = itemsOf(value).filter((name) => name !== "_meta");
      out.set("roles", parts);
    },
  },
  keys: {
    signals: lens,
    quality_bar: lens,
    context_loaders(value, out) {
      const { files, skills } = mapOf(value);
      if (files) out.suggest("files", files);
      if (skills) out.suggest("skills", plainItems(skills, out));
    },
  },
  ignored: ["threshold", "status", "default_mode"],
};
