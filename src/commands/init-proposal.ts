// The roles that `init` proposes: their names, which never hide another role, their ticks and their files.
import { lstatSync } from "node:fs";
import type { Skill } from "@mariozechner/pi-coding-agent";
import { type Catalog, keyOf, roleFolder } from "../catalog/catalog.ts";
import { descriptionOf, type Entry, isOffered } from "../catalog/entry.ts";
import { isOff } from "../catalog/lookup.ts";
import { fileFor } from "../catalog/target.ts";
import { entryFor } from "../role/skill-list.ts";
import { yamlText } from "../role/skills-text.ts";
import type { PastUse } from "../search/past-use.ts";
import { groupSkills } from "../search/skill-groups.ts";
import { type Group, tickedIn } from "../ui/ticks.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { toItem } from "./skills-use.ts";

export const LEAN = "lean";

export interface Proposed extends Group {
  /** A role for a project's skills would match nothing anywhere else, so it is kept with them. */
  source: "user" | "project";
}

export interface Proposal {
  roles: Proposed[];
  /** The roles that stand for a group already, as those of an earlier run do. */
  existing: string[];
}

export function propose(skills: readonly Skill[], use: PastUse, catalog: Catalog): Proposal {
  const proposal: Proposal = { roles: [], existing: [] };
  for (const group of groupSkills(skills, use.uses, catalog.workspace.agentDir)) {
    const isUsed = ({ name }: Skill) => use.uses.has(name);
    const tickAll = !group.skills.some(isUsed);
    const role: Proposed = {
      name: group.name,
      about: oneLine(group.about),
      items: group.skills.map((skill) => toItem(skill, use, tickAll || isUsed(skill))),
      source: group.inProject ? "project" : "user",
    };
    const existing = catalog.entries().find((entry) => standsFor(entry, role));
    if (existing) proposal.existing.push(existing.name);
    else proposal.roles.push({ ...role, name: freeName(role, proposal.roles, catalog) });
  }
  return proposal;
}

/** Its description outlasts a new name or other skills, and its skills outlast a new description. */
function standsFor(entry: Entry, role: Proposed): boolean {
  const loaded = entry.load();
  if (loaded instanceof RoleError) return keyOf(entry.name) === role.name;
  if (descriptionOf(entry) === role.about) return true;
  const own = new Set(loaded.skills?.filter(({ allow }) => allow).map(({ text }) => text));
  const ticked = tickedIn(role);
  const isAlike = keyOf(entry.name) === role.name || own.size === ticked.length;
  return isOffered(entry) && isAlike && ticked.every(({ name }) => own.has(entryFor(name)));
}

function freeName(role: Proposed, others: readonly Proposed[], catalog: Catalog): string {
  for (let tries = 0; tries < 100; tries++) {
    const name =
      [role.name, `${role.name}-skills`][tries] ?? `${role.name.match(/[a-z\d-]+/)?.[0] ?? "my"}-skills-${tries}`;
    if (!nameProblem(name, role, others, catalog)) return name;
  }
  throw new RoleError("NOT_ALLOWED", `no name is free for a role like "${role.name}".`);
}

/** Why `role` cannot be called `name`, beside the `others` that are proposed. */
export function nameProblem(
  name: string,
  role: Proposed,
  others: readonly Proposed[],
  catalog: Catalog,
): string | undefined {
  const path = attempt(() => pathOf({ ...role, name }, catalog));
  if (path instanceof RoleError) return path.message;
  if (isOff(name) || !isOffered({ name })) return `"${name}" could not be chosen with /role. Choose another name.`;
  const isProposed = others.some((other) => other !== role && keyOf(other.name) === keyOf(name));
  const isTaken =
    isProposed || keyOf(name) === LEAN || catalog.find(name) || lstatSync(path, { throwIfNoEntry: false });
  return isTaken ? `"${name}" is taken. Choose another name.` : undefined;
}

export const pathOf = ({ name, source }: Proposed, { workspace }: Catalog): string =>
  fileFor(roleFolder(workspace, source), name);

export function textOf(role: Proposed): string {
  const entries = tickedIn(role).map(({ name }) => `  - ${yamlText(entryFor(name))}`);
  const header = [`name: ${yamlText(role.name)}`, `description: ${yamlText(role.about)}`];
  return ["---", ...header, ...(entries.length ? ["skills:", ...entries] : []), "---", ""].join("\n");
}
