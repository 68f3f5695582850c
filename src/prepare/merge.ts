// Folds a composition into one value for each field, and holds such values to others, as the table of fields says.
import type { Hold } from "../role/field.ts";
import { FIELD_NAMES, FIELDS, type Field, type MergedFields } from "../role/fields.ts";
import { joined, lastSet, type Part } from "./compose.ts";

export function merge(parts: readonly Part[]): MergedFields {
  const mergeField = (field: Field): unknown => {
    const { merge: rule, override } = FIELDS[field];
    if (rule === "last") return lastSet(parts, field);
    if (rule === "own") return parts.at(-1)?.[field];
    const own = (part: Part) => part[field] as unknown[] | undefined;
    if (override === "replace, or take from nothing" && !parts.some(own)) return undefined;
    return joined(parts, (part) =>
      part.restrictions[field]?.length ? [...(own(part) ?? []), ...part.restrictions[field]] : own(part),
    );
  };
  return Object.fromEntries(MERGED.map((field) => [field, mergeField(field)]));
}

const MERGED = FIELD_NAMES.filter((field) => FIELDS[field].merge !== "each");

/** The fields whose row has a function in `column`. */
export const heldBy = (column: "untrusted" | "consent"): (keyof MergedFields)[] =>
  MERGED.filter((field) => typeof FIELDS[field][column] === "function") as (keyof MergedFields)[];

/** `values`, each no looser than in `bound` where its row's `column` says so. */
export function hold(column: "untrusted" | "consent", values: MergedFields, bound: MergedFields): MergedFields {
  const held = heldBy(column).map((field) => [
    field,
    (FIELDS[field][column] as Hold<unknown>)(values[field], bound[field]),
  ]);
  return { ...values, ...Object.fromEntries(held) };
}
