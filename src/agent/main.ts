// The main agent's role: entering one with its model and footer, and recording it on the branch.

import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { tell } from "../host/host.ts";
import { type Context, prepareAgent } from "../prepare/prepare.ts";
import { unmatched } from "../prepare/unmatched.ts";
import { formatProblem } from "../util/errors.ts";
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
    pi.on("before_agent_start", (_event, ctx) => this.rememberBaseline(ctx, true));
    pi.on("session_before_tree", () => void conversation.toolbox.inventory());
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
    if (byUser) this.conversation.toolbox.forgetWithdrawals();
    this.conversation.stand(standing);
    this.#involved ||= Boolean(standing.active);
    this.rememberBaseline(ctx);
    if (ctx.hasUI) ctx.ui.setStatus("role", await footer(standing, this.conversation.host.hasTerminal(ctx)));
  }

  /** Enters a standing and records it on the branch. */
  async commit(ctx: ExtensionContext, standing: Standing, byUser = false): Promise<void> {
    await this.enter(ctx, standing, byUser);
    writeStanding(this.conversation.pi, ctx, standing);
  }

  /** The user's choice of a role, or of `off`. */
  async choose(ctx: ExtensionContext, name: string, given?: Partial<Context>): Promise<void> {
    const agent = isOff(name) ? undefined : prepareAgent({ role: name }, this.conversation.context(ctx, given));
    await this.commit(ctx, { chosen: agent, active: agent }, true);
  }

  /** Tells the user what is amiss in the active role's files, and which of the names in them match nothing. */
  async warn(ctx: ExtensionContext, { files = true, names = true } = {}): Promise<void> {
    const { standing, host, toolbox } = this.conversation;
    if (!standing.active) return;
    const inventory = () => ({ skills: host.skills(), tools: toolbox.inventory() });
    const expected = (name: string) => host.flagsAllow(name) && !name.startsWith("mcp__");
    const problems = [
      ...(files ? standing.active.warnings : []),
      ...(names ? await unmatched(standing.active, inventory(), expected) : []),
    ];
    const lines = problems.slice(0, 8).map(formatProblem);
    if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more; see /roles check.`);
    if (lines.length) tell(ctx, lines.join("\n"), "warning");
  }

  rememberBaseline(ctx: ExtensionContext, isSending = false): void {
    this.steering.observe(ctx);
    if (!this.#involved) return;
    const { pi, toolbox } = this.conversation;
    writeBaseline(pi, ctx, { tools: toolbox.save(isSending), steering: this.steering.save() });
  }
}
