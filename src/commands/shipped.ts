// How a user's copy stands to the shipped role that it replaces.
import type { Entry } from "../catalog/entry.ts";
import { fingerprint } from "../util/text.ts";

const MARK = /^basedOn: *"?(\w+)"? *\n/m;

/** The text for a copy, marked with what it was copied from. */
export const copyOf = ({ text, source }: Entry): string =>
  source === "shipped" ? text().replace("\n---\n", `\nbasedOn: "${fingerprint(text())}"\n---\n`) : text();

export function stateOf(
  entry: Entry,
): "same" | "edited" | "edited, and the shipped one changed since" | "the shipped one changed since" | undefined {
  let shipped = entry.replaces;
  while (shipped && shipped.source !== "shipped") shipped = shipped.replaces;
  if (!shipped) return undefined;
  const text = entry.text().replace(MARK, "").trim();
  if (text === shipped.text().trim()) return "same";
  const base = MARK.exec(entry.text())?.[1];
  if (!base || base === fingerprint(shipped.text())) return "edited";
  return base === fingerprint(`${text}\n`)
    ? "the shipped one changed since"
    : "edited, and the shipped one changed since";
}
