// Routing in a conversation. All that it adds is one message after the user's, so the cached prefix stays whole.
import { type ExtensionContext, parseSkillBlock } from "@mariozechner/pi-coding-agent";
import { Text, TruncatedText } from "@mariozechner/pi-tui";
import type { Conversation } from "../agent/conversation.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { tell } from "../host/host.ts";
import { attempt, RoleError } from "../role/errors.ts";
import { lazily } from "../role/lazy.ts";
import { isRecord, oneLine, printable } from "../role/text.ts";
import { canFire, lensesIn } from "./roster.ts";
import type { Shown } from "./route.ts";

const MESSAGE = "pi-roles:route";
const logbook = () => lazily(() => import("./log.ts"));

export function routePrompts(conversation: Conversation): void {
  const { pi, host } = conversation;
  /** A catalog that cannot be read is reported where a role is asked for; here it only means no routing. */
  const catalogFor = (ctx: ExtensionContext): Catalog | undefined => {
    const catalog = attempt(() => conversation.recentCatalog(ctx));
    return catalog instanceof RoleError ? undefined : catalog;
  };
  const roster = (catalog: Catalog) => (catalog.settings.routing === "off" ? [] : lensesIn(catalog));

  pi.on("session_start", async ({ reason }, ctx) => {
    const catalog = reason === "startup" ? catalogFor(ctx) : undefined;
    const notice = catalog && roster(catalog).some(canFire) && (await logbook()).quietNotice(catalog.workspace);
    if (notice) tell(ctx, notice);
  });

  pi.on("before_agent_start", async (event, ctx) => {
    const catalog = catalogFor(ctx);
    const written = "prompt" in event ? event.prompt : undefined;
    // `/skill:name` puts the skill's whole text before what the user wrote.
    const block = written && parseSkillBlock(written);
    const prompt = block ? block.userMessage : written;
    if (!catalog || !prompt) return undefined;
    const role = conversation.standing.active;
    const skills = host.skills();
    const { capture, hints } = catalog.settings;
    if (!roster(catalog).length && !capture && !role?.reflexes.length && !(role && hints && skills.length))
      return undefined;

    const { route } = await lazily(() => import("./route.ts"));
    const canLoad = !block && pi.getActiveTools().includes("load_skill");
    const { shown, text, fired } = await route({ prompt, catalog, role, skills, canLoad, earlier: shownEarlier(ctx) });
    const scored = roster(catalog).filter(canFire).length;
    if (scored || capture || shown.skills.length) {
      (await logbook()).log(catalog.workspace, {
        kind: "prompt",
        role: role?.role,
        scored,
        fired: fired.map(({ entry: { name }, score }) => ({ name, score, shown: shown.lenses.includes(name) })),
        hinted: shown.skills,
        keywords: capture ? (await lazily(() => import("../search/words.ts"))).keywordsOf(prompt) : undefined,
      });
    }
    return text ? { message: { customType: MESSAGE, content: text, display: true, details: shown } } : undefined;
  });

  pi.on("tool_result", async ({ toolName, details }, ctx) => {
    const role = conversation.standing.active?.role;
    const skill = toolName === "load_skill" && isRecord(details) ? details.skill : undefined;
    if (!role || typeof skill !== "string" || conversation.listedSkills().some(({ name }) => name === skill)) return;
    (await logbook()).log(host.workspace(ctx), { kind: "skill", role, skill });
  });

  pi.registerMessageRenderer<Shown>(MESSAGE, ({ content, details }, { expanded }, theme) => {
    const { lenses = [], lines = [], skills = [] } = details ?? {};
    const facts = lines.length - Math.sign(skills.length);
    const summary = [
      lenses.length && `lens ${lenses.join(", ")}`,
      facts && `${facts} ${facts > 1 ? "facts" : "fact"}`,
      skills.length && `skills ${skills.join(", ")}`,
    ];
    const line = `↳ added: ${oneLine(summary.filter(Boolean).join(" · "))}`;
    return expanded
      ? new Text(theme.fg("dim", printable(`${line}\n${content}`)), 1, 0)
      : new TruncatedText(theme.fg("dim", line), 1, 0);
  });
}

export function shownEarlier(ctx: ExtensionContext): Shown[] {
  const details = ctx.sessionManager
    .getBranch()
    .map((entry) => (entry.type === "custom_message" && entry.customType === MESSAGE ? entry.details : undefined));
  return details.filter((shown): shown is Shown => isRecord(shown) && shown.version === 1);
}
