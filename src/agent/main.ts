// The main agent's changes of role: by the user, who sets the ceiling, and by the model, which stays under it.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { tell } from "../host/host.ts";
import { beyond } from "../prepare/limits.ts";
import { type Context, type PreparedAgent, prepareAgent, workingTools } from "../prepare/prepare.ts";
import { unmatched } from "../prepare/unmatched.ts";
import { formatProblem, RoleError } from "../role/errors.ts";
import { oneLine, someOf } from "../role/text.ts";
import type { Conversation, Standing } from "./conversation.ts";
import { footer } from "./labels.ts";
import { readBaseline, writeBaseline, writeStanding } from "./records.ts";
import { Steering } from "./steering.ts";

export const isOff = (name: string): boolean => name.trim().toLowerCase() === "off";

export class MainAgent {
  readonly conversation: Conversation;
  readonly steering: Steering;
  /** Whether a role has touched this conversation. Until then we write nothing into it. */
  #involved = false;

  constructor(conversation: Conversation) {
    const { pi, host } = conversation;
    this.conversation = conversation;
    this.steering = new Steering(pi, host);
    pi.on("model_select", ({ source }, ctx) =>
      source === "restore" ? this.steering.adopt(ctx) : this.rememberBaseline(ctx),
    );
    pi.on("thinking_level_select", (_event, ctx) => this.rememberBaseline(ctx));
    pi.on("before_agent_start", (_event, ctx) => this.rememberBaseline(ctx));
    pi.on("session_shutdown", ({ reason }, ctx) => (reason === "reload" ? this.rememberBaseline(ctx) : undefined));
  }

  /** Takes over the tools and model that Pi has restored for this branch. */
  adopt(ctx: ExtensionContext): void {
    const baseline = readBaseline(ctx);
    this.#involved ||= Boolean(baseline);
    this.conversation.toolbox.adopt(baseline?.tools);
    this.steering.adopt(ctx, baseline?.steering);
  }

  /** Puts a standing in force. The model goes first, as the one step that can fail. */
  async enter(ctx: ExtensionContext, standing: Standing, byUser = false): Promise<void> {
    await this.steering.apply(ctx, standing.active, byUser);
    this.conversation.stand(standing);
    this.#involved ||= Boolean(standing.active);
    this.rememberBaseline(ctx);
    if (ctx.hasUI) ctx.ui.setStatus("role", footer(standing, this.conversation.host.hasTerminal(ctx)));
  }

  /** Enters a standing and records it on the branch. */
  async commit(ctx: ExtensionContext, standing: Standing, byUser = false): Promise<void> {
    await this.enter(ctx, standing, byUser);
    writeStanding(this.conversation.pi, ctx, standing);
  }

  /** The user's choice of a role, or of `off`. */
  async choose(ctx: ExtensionContext, name: string, given?: Partial<Context>): Promise<PreparedAgent | undefined> {
    const agent = isOff(name) ? undefined : prepareAgent({ role: name }, this.conversation.context(ctx, given));
    await this.commit(ctx, { chosen: agent, active: agent }, true);
    return agent;
  }

  /** The model's own switch. */
  async switchTo(ctx: ExtensionContext, name: string): Promise<PreparedAgent | undefined> {
    const { conversation } = this;
    const { chosen } = conversation.standing;
    const context = conversation.context(ctx);
    const fresh = isOff(name) ? undefined : prepareAgent({ role: name }, context);
    // Going back must not pick up an edit that the user has not seen.
    const active = fresh?.role === chosen?.role ? chosen : fresh;
    const limits = active?.limits ?? [];
    const tools = workingTools(limits, context.tools).map((tool) => tool.name);
    const gains = active === chosen ? [] : beyond(limits, tools, conversation.ceilingFor(active), context.tools);
    if (gains.length) {
      const target = active ? `"${active.role}"` : "no role";
      const more = `${someOf(gains, 50)}, beyond ${chosen ? `"${chosen.role}"` : "what Pi has on"}`;
      if (
        !ctx.hasUI ||
        !(await ctx.ui.confirm(`Let the model switch to ${oneLine(target)}?`, oneLine(`It gains ${more}.`, 2000), {
          signal: ctx.signal,
        }))
      ) {
        const why = ctx.hasUI
          ? "The user declined."
          : `Only the user can allow that, with /role ${name} or \`allowedRoles\`.`;
        throw new RoleError("NOT_ALLOWED", `switching to ${target} would gain ${more}. ${why} Your role is unchanged.`);
      }
    }
    await this.commit(ctx, { chosen, active, consented: gains.length > 0 || undefined });
    return active;
  }

  /** Tells the user what is amiss with the active role: in its files, or with the names in them. */
  warn(ctx: ExtensionContext, about: { files?: boolean; names?: boolean } = { files: true, names: true }): void {
    const { standing, host } = this.conversation;
    if (!standing.active) return;
    const inventory = { skills: host.skillNames(), tools: this.conversation.toolbox.inventory() };
    const expected = (name: string) => host.flagsAllow(name) && !name.startsWith("mcp__");
    const problems = [
      ...(about.files ? standing.active.warnings : []),
      ...(about.names ? unmatched(standing.active, inventory, expected) : []),
    ];
    const lines = problems.slice(0, 8).map(formatProblem);
    if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more; see /roles check.`);
    if (lines.length) tell(ctx, lines.join("\n"), "warning");
  }

  rememberBaseline(ctx: ExtensionContext): void {
    this.steering.observe(ctx);
    if (!this.#involved) return;
    const { pi, toolbox } = this.conversation;
    toolbox.inventory();
    writeBaseline(pi, ctx, { tools: toolbox.save(), steering: this.steering.save() });
  }
}
