// What a role with `allowedRoles` is told of those roles, so that it can choose one without a search.
import type { Catalog } from "../catalog/catalog.ts";
import { descriptionOf, isOffered } from "../catalog/entry.ts";
import { type Selector, selects } from "../role/selectors.ts";
import { oneLine } from "../util/text.ts";
import { defuse } from "./instructions.ts";

const MOST_ROLES = 16;
const LONGEST_LINE = 160;

export function describeAllowedRoles(allowed: readonly Selector[] | undefined, self: string, catalog: Catalog): string {
  if (!allowed) return "";
  // A project that is not trusted gets no words into another role's instructions.
  const entries = catalog
    .entries()
    .filter((entry) => isOffered(entry) && entry.trust === "trusted" && entry.name !== self)
    .filter(({ name, stem }) => selects(allowed, name, stem))
    .sort((a, b) => Number(a.source === "shipped") - Number(b.source === "shipped"));
  if (!entries.length) return "";
  const lines = entries
    .slice(0, MOST_ROLES)
    .map((entry) => `- ${oneLine([entry.name, descriptionOf(entry)].filter(Boolean).join(": "), LONGEST_LINE)}`);
  const more = entries.length > MOST_ROLES ? [`list_roles has ${entries.length - MOST_ROLES} more.`] : [];
  return defuse(["Roles that you can call on:", ...lines, ...more].join("\n"));
}
