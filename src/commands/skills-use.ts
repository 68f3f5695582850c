// What `init` and `skills` both show of a skill: what it costs, and how often it was loaded.

import { join } from "node:path";
import type { Skill } from "@mariozechner/pi-coding-agent";
import type { Inventory } from "../host/inventory.ts";
import { stockSkillSection } from "../host/skill-section.ts";
import type { SkillFacts } from "../prepare/prepare.ts";
import { type PastUse, readPastUse } from "../search/past-use.ts";
import { tokensIn } from "../ui/cost.ts";
import type { Item } from "../ui/ticks.ts";
import { resolveFrom } from "../util/paths.ts";
import { count, figure } from "../util/text.ts";

export type Listable = Pick<SkillFacts, "name" | "disableModelInvocation">;

/** The skills that a role can list. The others cost nothing, since only the user can load them. */
export const listable = <T extends Listable>(skills: readonly T[]): T[] =>
  skills.filter((skill) => !skill.disableModelInvocation);

/** What listing `skill` adds to each request under a role. */
export const costOf = ({ name, description }: Skill): number => tokensIn(`- ${name}: ${description}\n`);

export const stockCost = (skills: Skill[]): number => tokensIn(stockSkillSection(skills));

export function toItem(skill: Skill, { uses }: PastUse, ticked: boolean): Item {
  const used = uses.get(skill.name);
  const figures = [
    `${costOf(skill)} tokens`.padStart(10),
    (used ? count(used, "use") : "").padStart(uses.size ? 8 : 0),
  ];
  return { name: skill.name, about: skill.description, figures, ticked };
}

/** Reads the past conversations, with progress in Pi's footer or on a shell's terminal. */
export async function pastUse(inventory: Inventory): Promise<PastUse> {
  const { hasUI, ui, cwd, sessionManager } = inventory.ctx();
  const folders = [
    join(inventory.agentDir, "sessions"),
    sessionManager.getSessionDir(),
    // A shell command has no conversation of its own to say where they are kept.
    process.env.PI_CODING_AGENT_SESSION_DIR,
    inventory.session().settingsManager.getSessionDir(),
  ].flatMap((folder) => (folder ? resolveFrom(cwd, folder) : []));
  const show = (text?: string) => {
    if (hasUI) ui.setStatus("roles-progress", text);
    else if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text ?? ""}`);
  };
  try {
    return await readPastUse(folders, inventory.skills(), (done, total) =>
      show(`Reading past conversations: ${figure(done)} of ${figure(total)}`),
    );
  } finally {
    show();
  }
}
