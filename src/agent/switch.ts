// The model's own switch of role, which never moves the ceiling.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { beyond } from "../prepare/limits.ts";
import { type PreparedAgent, prepareAgent, workingTools } from "../prepare/prepare.ts";
import { RoleError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import type { Conversation } from "./conversation.ts";
import { isOff, type MainAgent } from "./main.ts";
import { type Answer, answer } from "./results.ts";

export async function switchRole(main: MainAgent, ctx: ExtensionContext, name: string): Promise<Answer> {
  const { conversation } = main;
  const { pi, host } = conversation;
  const { chosen } = conversation.standing;
  const context = conversation.context(ctx);
  const fresh = isOff(name) ? undefined : prepareAgent({ role: name }, context);
  // Going back must not pick up an edit that the user has not seen.
  const active = fresh?.role === chosen?.role ? chosen : fresh;
  const limits = active?.limits ?? [];
  const tools = workingTools(limits, context.tools).map((tool) => tool.name);
  const gains = active === chosen ? [] : beyond(limits, tools, conversation.ceilingFor(active), context.tools);
  if (gains.length) {
    await getConsent(ctx, gains, active, chosen);
    conversation.toolbox.forgetWithdrawals();
  }

  const [toolsBefore, modelBefore] = [pi.getActiveTools(), ctx.model];
  await main.commit(ctx, { chosen, active, consented: gains.length > 0 || undefined });
  await main.warn(ctx);
  const added = pi.getActiveTools().filter((tool) => !toolsBefore.includes(tool));
  const late = host.switchesMidRun ? [] : [...added, ...(ctx.model === modelBefore ? [] : ["the model"])];
  const note = late.length ? ` These come with the user's next prompt: ${late.join(", ")}.` : "";
  return answer(describeStanding(conversation) + note);
}

async function getConsent(
  ctx: ExtensionContext,
  gains: string[],
  to?: PreparedAgent,
  chosen?: PreparedAgent,
): Promise<void> {
  const target = to ? `"${to.role}"` : "no role";
  const more = oneLine(`${someOf(gains, 50)}, beyond ${chosen ? `"${chosen.role}"` : "what Pi has on"}`, 2000);
  const question = `Let the model switch to ${target}?`;
  if (ctx.hasUI && (await ctx.ui.confirm(question, `It gains ${more}.`, { signal: ctx.signal }))) return;
  const why = ctx.hasUI ? "The user declined." : "Only the user can allow that, with /role or `allowedRoles`.";
  throw new RoleError("NOT_ALLOWED", `switching to ${target} would gain ${more}. ${why} Your role is unchanged.`);
}

/** The role in force, with the tools and skills of the next request. */
export function describeStanding(conversation: Conversation): string {
  const { active } = conversation.standing;
  const listed = conversation.listedSkills().map(({ name }) => name);
  const skills = active ? someOf(listed, 12) : "all";
  return `${active ? `Role: ${active.role}` : "No role"}. Tools: ${someOf(conversation.toolNames(), 40)}. Skills: ${skills}.`;
}
