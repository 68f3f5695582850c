// Routing in a conversation. All that it adds is one message after the user's, so the cached prefix stays whole.
// Most prompts have no lens to score and no skill to hint at, and load nothing more than this.

import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { Conversation } from "../agent/conversation.ts";
import { dimly } from "../agent/results.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { noteLoadedSkill, noticeQuietLenses, routePrompt } from "./prompt.ts";
import { lensesIn, MESSAGE, type Shown } from "./roster.ts";

export function routePrompts(conversation: Conversation): void {
  const { pi, host } = conversation;
  /** A catalog that cannot be read is reported where a role is asked for; here it only means no routing. */
  const catalogFor = (ctx: ExtensionContext): Catalog | undefined => {
    const catalog = attempt(() => conversation.recentCatalog(ctx));
    return catalog instanceof RoleError ? undefined : catalog;
  };

  pi.on("session_start", async ({ reason }, ctx) => {
    const catalog = reason === "startup" ? catalogFor(ctx) : undefined;
    if (catalog && lensesIn(catalog).length) await noticeQuietLenses(ctx, catalog);
  });
  pi.on("before_agent_start", (event, ctx) => {
    const catalog = catalogFor(ctx);
    if (!catalog || !("prompt" in event) || !event.prompt) return undefined;
    const role = conversation.standing.active;
    const mayHint = role && catalog.settings.hints && host.skills().length;
    const hasWork = mayHint || role?.reflexes.length || lensesIn(catalog).length || catalog.settings.capture;
    return hasWork ? routePrompt(conversation, ctx, catalog, event.prompt) : undefined;
  });
  pi.on("tool_result", ({ toolName, details }, ctx) =>
    toolName === "load_skill" ? noteLoadedSkill(conversation, ctx, details) : undefined,
  );

  pi.registerMessageRenderer<Shown>(MESSAGE, ({ content, details }, { expanded }, theme) => {
    const { lenses = [], lines = [], skills = [] } = details ?? {};
    const facts = lines.length - Math.sign(skills.length);
    const summary = [
      lenses.length && `lens ${lenses.join(", ")}`,
      facts && `${facts} ${facts > 1 ? "facts" : "fact"}`,
      skills.length && `skills ${skills.join(", ")}`,
    ];
    return dimly(theme, `↳ added: ${summary.filter(Boolean).join(" · ")}`, expanded ? String(content) : undefined);
  });
}
