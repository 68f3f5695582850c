// Routing in a conversation. All that it adds is one message after the user's, so the cached prefix stays whole.
import { type ExtensionContext, parseSkillBlock } from "@mariozechner/pi-coding-agent";
import type { Conversation } from "../agent/conversation.ts";
import { dimly } from "../agent/results.ts";
import { type Catalog, loadCatalog } from "../catalog/catalog.ts";
import { tell } from "../host/host.ts";
import { attempt, formatProblem, RoleError } from "../util/errors.ts";
import { logDecision, logLoadedSkill, quietNotice } from "./log.ts";
import { describeMessage, MESSAGE, messageFor, type Shown, shownOn } from "./message.ts";
import { Router } from "./router.ts";

export function routePrompts(conversation: Conversation): void {
  const { pi, host, skillIndex } = conversation;
  const router = new Router(skillIndex);
  let hasPrompted = false;

  /** A catalog that cannot be read is reported where a role is asked for. A project's must not stop the user's lenses. */
  const catalogFor = (ctx: ExtensionContext, mayBeStale: boolean): Catalog | undefined => {
    let catalog = attempt(() => (mayBeStale ? conversation.loadCatalog(ctx) : conversation.recentCatalog(ctx)));
    if (catalog instanceof RoleError) {
      catalog = attempt(() => loadCatalog({ ...host.workspace(ctx), trust: "untrusted", projectSettings: [] }));
    }
    return catalog instanceof RoleError ? undefined : catalog;
  };

  pi.on("session_start", ({ reason }, ctx) => {
    const catalog = reason === "startup" ? catalogFor(ctx, false) : undefined;
    const notice = catalog && router.hasLenses(catalog) && quietNotice(catalog.workspace);
    if (notice) tell(ctx, notice);
  });
  pi.on("before_agent_start", async (event, ctx) => {
    if (!("prompt" in event) || !event.prompt) return undefined;
    // Without a UI, the first prompt comes straight after start-up, which has read the roles.
    const catalog = catalogFor(ctx, hasPrompted || ctx.hasUI);
    hasPrompted = true;
    if (!catalog) return undefined;
    // `/skill:name` puts the skill's whole text before what the user wrote.
    const block = parseSkillBlock(event.prompt);
    const prompt = block ? (block.userMessage ?? "") : event.prompt;
    const role = conversation.standing.active;
    const decision = await router.route({
      prompt,
      catalog,
      role,
      skills: role || router.hasLenses(catalog) ? host.skills() : [],
      canLoad: !block && pi.getActiveTools().includes("load_skill"),
      earlier: shownOn(ctx.sessionManager.getBranch()),
    });
    for (const problem of decision.warnings) tell(ctx, `${problem.code}: ${formatProblem(problem)}`, "warning");
    logDecision(catalog, role?.role, prompt, decision);
    return decision.text ? { message: messageFor(decision.text, decision.shown) } : undefined;
  });
  pi.on("tool_result", ({ toolName, details }, ctx) => {
    const role = conversation.standing.active?.role;
    if (toolName === "load_skill" && role)
      logLoadedSkill(host.workspace(ctx), role, details, conversation.listedSkills());
  });
  pi.on("agent_end", () => void skillIndex.save());
  pi.on("session_shutdown", () => skillIndex.save());

  pi.registerMessageRenderer<Shown>(MESSAGE, ({ content, details }, options, theme) => {
    const { summary, expanded } = describeMessage(String(content), details);
    return dimly(theme, summary, options.expanded ? expanded : undefined);
  });
}
