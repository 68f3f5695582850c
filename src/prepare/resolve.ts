// A role's composition, folded, and held to what it is without the files of a project that is not trusted.
import type { Catalog } from "../catalog/catalog.ts";
import type { Entry } from "../catalog/entry.ts";
import { HOW_TO_TRUST } from "../catalog/project.ts";
import { withoutToolsOff } from "../policy/ceiling.ts";
import type { ToolFacts, ToolRules } from "../policy/policy.ts";
import { FIELD_NAMES, FIELDS, type MergedFields } from "../role/fields.ts";
import { type Place, type Problem, warning } from "../util/errors.ts";
import { compose, type Part } from "./compose.ts";
import { hold, merge } from "./merge.ts";

export interface Resolved {
  parts: Part[];
  fields: MergedFields;
  /** The lists that its calls must pass beside its own `tools`. */
  imposed: ToolRules[];
  /** Its parts as they are without the projects that are not trusted, if those have a hand in it. */
  trustedParts: Part[];
  warnings: Problem[];
}

const IGNORED = FIELD_NAMES.filter((field) => FIELDS[field].untrusted === "ignore");

export function resolve(entry: Entry, catalog: Catalog, tools: readonly ToolFacts[]): Resolved {
  const parts = compose(entry, catalog);
  const warnings = parts.flatMap((part) => part.warnings);
  const untrusted = parts.filter((part) => part.entry.trust !== "trusted");
  if (!untrusted.length) return { parts, fields: merge(parts), imposed: [], trustedParts: [], warnings };

  const ignored = IGNORED.filter((field) => untrusted.some((part) => part[field]));
  for (const part of untrusted) for (const field of IGNORED) part[field] = undefined;
  const trusted = catalog.trustedOnly();
  const twins = [...new Set([trusted.find(entry.name), trusted.find(entry.stem)])]
    .filter((twin) => twin !== undefined)
    .map((twin) => compose(twin, trusted));
  const bounds = twins.map(merge);
  let fields = merge(parts);
  for (const bound of bounds) {
    const kept = Object.entries(bound).filter(([field]) => IGNORED.some((name) => name === field));
    fields = { ...hold("untrusted", fields, bound), ...Object.fromEntries(kept) };
  }
  // By composing or replacing one of the user's roles, a project must not gain that role's `allowedRoles`.
  if (entry.trust !== "trusted" || !twins.length) fields.allowedRoles = undefined;
  // A role of the project's own may narrow what Pi has on, and no more.
  const lists = twins.length ? bounds.map((bound) => [bound.tools ?? []]) : [[]];

  const effects = [
    twins.length > 0 && "gets no more than it has without them",
    ignored.length > 0 && `goes without their ${ignored.map((field) => `\`${field}\``).join(", ")}`,
  ].filter(Boolean);
  const subject = `"${entry.name}" uses this project's files${effects.length ? `, and ${effects.join(" and ")}` : ""}`;
  return {
    parts,
    fields,
    imposed: lists.flatMap((each) => withoutToolsOff(each, tools, entry.name)),
    trustedParts: twins.flat(),
    warnings: [...warnings, untrustedNotice(subject, untrusted.at(-1))],
  };
}

/** Pi's /trust calls a folder trusted when it holds nothing that Pi asks about, and roles are no such thing. */
export const untrustedNotice = (subject: string, place?: Place): Problem =>
  warning(
    "UNTRUSTED_PROJECT",
    `${subject}. Pi accepts this folder without asking, but you have not trusted its roles yourself. ${HOW_TO_TRUST}`,
    place,
  );
