// Routes the prompts of a live conversation, and logs what came of it.
import {
  type BeforeAgentStartEventResult,
  type ExtensionContext,
  parseSkillBlock,
} from "@mariozechner/pi-coding-agent";
import type { Conversation } from "../agent/conversation.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { tell } from "../host/host.ts";
import { keywordsOf } from "../search/words.ts";
import { isRecord } from "../util/text.ts";
import { log, quietNotice } from "./log.ts";
import { canFire, lensesIn, MESSAGE, type Shown } from "./roster.ts";
import { route } from "./route.ts";

export async function routePrompt(
  conversation: Conversation,
  ctx: ExtensionContext,
  catalog: Catalog,
  written: string,
): Promise<BeforeAgentStartEventResult> {
  // `/skill:name` puts the skill's whole text before what the user wrote.
  const block = parseSkillBlock(written);
  const prompt = block ? (block.userMessage ?? "") : written;
  const role = conversation.standing.active;
  const skills = conversation.host.skills();
  const canLoad = !block && conversation.pi.getActiveTools().includes("load_skill");
  const { shown, text, fired } = await route({ prompt, catalog, role, skills, canLoad, earlier: shownEarlier(ctx) });

  const { capture } = catalog.settings;
  const scored = lensesIn(catalog).filter(canFire).length;
  if (scored || capture || shown.skills.length) {
    log(catalog.workspace, {
      kind: "prompt",
      role: role?.role,
      scored,
      fired: fired.map(({ entry: { name }, score }) => ({ name, score, shown: shown.lenses.includes(name) })),
      hinted: shown.skills,
      keywords: capture ? keywordsOf(prompt) : undefined,
    });
  }
  return text ? { message: { customType: MESSAGE, content: text, display: true, details: shown } } : {};
}

export function shownEarlier(ctx: ExtensionContext): Shown[] {
  return ctx.sessionManager
    .getBranch()
    .map((entry) => (entry.type === "custom_message" && entry.customType === MESSAGE ? entry.details : undefined))
    .filter((shown): shown is Shown => isRecord(shown) && shown.version === 1);
}

/** Logs a skill that the role had to fetch because it does not list it. */
export function noteLoadedSkill(conversation: Conversation, ctx: ExtensionContext, details: unknown): undefined {
  const role = conversation.standing.active?.role;
  const skill = isRecord(details) ? details.skill : undefined;
  if (!role || typeof skill !== "string" || conversation.listedSkills().some(({ name }) => name === skill)) return;
  log(conversation.host.workspace(ctx), { kind: "skill", role, skill });
}

export function noticeQuietLenses(ctx: ExtensionContext, catalog: Catalog): void {
  const notice = lensesIn(catalog).some(canFire) && quietNotice(catalog.workspace);
  if (notice) tell(ctx, notice);
}
