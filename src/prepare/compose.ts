// A role and its parts as one flat, ordered list. Everything later is a fold over that list.
import { relative, sep } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { Entry } from "../catalog/entry.ts";
import { entryNamed } from "../catalog/lookup.ts";
import type { Field } from "../role/fields.ts";
import type { Role } from "../role/role.ts";
import type { ToolRule } from "../role/rules.ts";
import { MAX, RoleError } from "../util/errors.ts";

export interface Part extends Role {
  entry: Entry;
  /** The parts that it names itself. */
  children: Part[];
}

/** The role and its parts, in the order that their instructions apply. The role itself is last. */
export function compose(entry: Entry, catalog: Catalog): Part[] {
  const done = new Map<Entry, { part: Part; height: number }>();
  const trail: Entry[] = [];

  const visit = (current: Entry): { part: Part; height: number } => {
    const role = current.load();
    if (role instanceof RoleError) throw role;
    refuseStrayRole(role, catalog);
    const place = role.places.roles;
    trail.push(current);
    const children = (role.roles ?? []).map((name) => {
      const child = entryNamed(name, catalog, place);
      if (trail.includes(child)) {
        const loop = [...trail.slice(trail.indexOf(child)), child].map((step) => step.name).join(" → ");
        throw new RoleError("ROLE_CYCLE", `roles include each other: ${loop}. Take one out of \`roles\`.`, place);
      }
      const known = done.get(child);
      if (trail.length + (known?.height ?? 1) > MAX.compositionDepth) {
        const message = `"${entry.name}" is composed more than ${MAX.compositionDepth} levels deep. List its parts side by side.`;
        throw new RoleError("LIMIT_EXCEEDED", message, place);
      }
      return known ?? visit(child);
    });
    trail.pop();
    const result = {
      part: { ...rootedAt(role, current, catalog), entry: current, children: children.map(({ part }) => part) },
      height: 1 + children.reduce((most, { height }) => Math.max(most, height), 0),
    };
    done.set(current, result);
    return result;
  };

  const base = catalog.find("_base");
  const first = base && visit(base).part;
  // A role that `_base` is made of has been visited already, and is not its own part.
  if (done.has(entry) && entry !== base) {
    done.clear();
    visit(entry);
  } else if (entry !== base) {
    const { part } = visit(entry);
    if (first && !part.children.includes(first)) part.children.unshift(first);
  }
  const parts = [...done.values()].map(({ part }) => part);
  muteOverridden(parts);
  return parts;
}

/** An override replaces its role's value whole: a part keeps its own only if it is also reached another way. */
function muteOverridden(parts: Part[]): void {
  const fields = new Set(parts.flatMap((part) => part.entry.overridden ?? []));
  for (const field of fields) {
    const heard = new Set(parts.slice(-1));
    for (const part of heard) {
      if (!part.entry.overridden?.includes(field)) for (const child of part.children) heard.add(child);
    }
    for (const part of parts.filter((each) => !heard.has(each))) {
      part[field] = undefined;
      part.restrictions = { ...part.restrictions, [field]: undefined };
    }
  }
}

/** A path scope means the same wherever Pi starts: from `web/`, the repository's own `docs/**` is `../docs/**`. */
function rootedAt(role: Role, { projects }: Entry, { workspace }: Catalog): Role {
  if (projects.every(({ root }) => root === workspace.root)) return role;
  const rebase = (rule: ToolRule): ToolRule => {
    if (rule.within) return { ...rule, within: rule.within.map(rebase) };
    const home = projects.findLast(({ root }) => rule.path?.startsWith(`${root}${sep}.pi${sep}`)) ?? projects[0];
    const isRelative = rule.scope && !rule.patterns.includes("bash") && !/^([/~\\]|[a-z]:)/i.test(rule.scope);
    const way = home && isRelative ? relative(workspace.root, home.root).split(sep).join("/") : "";
    return way && !rule.path?.startsWith(workspace.agentDir + sep) ? { ...rule, scope: `${way}/${rule.scope}` } : rule;
  };
  const restrictions = { ...role.restrictions, tools: role.restrictions.tools?.map(rebase) };
  return { ...role, tools: role.tools?.map(rebase), restrictions };
}

function refuseStrayRole({ strayRole, roles, tools, restrictions, name }: Role, catalog: Catalog): void {
  if (!strayRole || roles || tools || restrictions.tools?.length) return;
  const meant = catalog.find(strayRole.name)?.load();
  if (
    meant &&
    !(meant instanceof RoleError) &&
    meant.name !== name &&
    (meant.tools || meant.restrictions.tools || meant.roles)
  ) {
    throw new RoleError("INVALID_ROLE", "unknown key `role`. Did you mean `roles`?", strayRole);
  }
}

/** The parts' lists under `field`, joined in order; nothing if no part has one. */
export function joined<T>(parts: readonly Part[], field: (part: Part) => readonly T[] | undefined): T[] | undefined {
  const lists = parts.map(field).filter((list) => list !== undefined);
  return lists.length ? lists.flat() : undefined;
}

/** The last value that a part sets. */
export const lastSet = <Key extends Field>(parts: readonly Part[], field: Key): Part[Key] | undefined =>
  parts.findLast((part) => part[field] !== undefined)?.[field];

/** The composition drawn as a tree of at most `most` lines. A shared part is unfolded once. */
export function drawTree(parts: readonly Part[], most = 200): string[] {
  const lines: string[] = [];
  const drawn = new Set<Part>();
  const draw = ({ children }: Part, indent: string): void => {
    for (const [index, child] of children.entries()) {
      if (lines.length > most) return;
      const isLast = index === children.length - 1;
      lines.push(`${indent}${isLast ? "└─" : "├─"} ${child.name}${drawn.has(child) ? " (above)" : ""}`);
      if (drawn.has(child)) continue;
      drawn.add(child);
      draw(child, `${indent}${isLast ? "   " : "│  "}`);
    }
  };
  for (const root of parts.slice(-1)) draw(root, "");
  return lines.length > most ? [...lines.slice(0, most), "…"] : lines;
}
