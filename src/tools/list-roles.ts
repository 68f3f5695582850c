// `list_roles`: the roles, with their descriptions and parts.
import { defineTool } from "@mariozechner/pi-coding-agent";
import { Type } from "@sinclair/typebox";
import type { Catalog } from "../catalog/catalog.ts";
import { descriptionOf, isOffered } from "../catalog/entry.ts";
import { compose, drawTree } from "../prepare/compose.ts";
import { search } from "../search/text-index.ts";
import { compactly } from "../ui/renderers.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import { type Answer, answer, withCode } from "./answer.ts";
import { withoutNulls } from "./arguments.ts";

const MOST_SHOWN = 30;

export const listRolesTool = (uses: { catalog(): Catalog; activeRole(): string | undefined }) =>
  defineTool({
    name: "list_roles",
    description: "List roles",
    parameters: Type.Object({ query: Type.Optional(Type.String()) }),
    prepareArguments: withoutNulls<{ query?: string }>,
    ...compactly("roles", "query"),
    execute: (_id, { query }) => withCode(() => listRoles(uses.catalog(), uses.activeRole(), query)),
  });

function listRoles(catalog: Catalog, active: string | undefined, query = ""): Answer {
  const offered = catalog.entries().filter(isOffered);
  const described = () => offered.map((entry) => ({ entry, name: entry.name, description: descriptionOf(entry) }));
  // The user's own roles first, since only so many fit.
  const found = query.trim()
    ? search(described(), query).map(({ entry }) => entry)
    : offered.toSorted((a, b) => Number(a.source === "shipped") - Number(b.source === "shipped"));
  const lines = found.slice(0, MOST_SHOWN).flatMap((entry) => {
    const parts = attempt(() => compose(entry, catalog));
    const about = parts instanceof RoleError ? `(cannot be used: ${parts.code})` : oneLine(descriptionOf(entry), 120);
    const tree = parts instanceof RoleError ? [] : drawTree(parts, 6).map((line) => line.slice(0, 80));
    return [`${entry.name}${entry.name === active ? " (active)" : ""}${about && `: ${about}`}`, ...tree];
  });
  if (found.length > MOST_SHOWN) lines.push(`${found.length - MOST_SHOWN} more; narrow them with query.`);
  const names = found.map(({ name }) => name);
  return answer(lines.join("\n") || "No role matches.", `${found.length} found: ${someOf(names, 8)}`);
}
