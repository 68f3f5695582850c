// The guard on every tool call. Leaving a tool undeclared is not enough: `codemode` and `tool_search` reach tools
// that are not active, and a scope can only be judged on the call itself.
import type { ToolCallEvent, ToolCallEventResult, ToolResultEvent } from "@mariozechner/pi-coding-agent";
import type { Message } from "../host/host.ts";
import type { InnerHooks } from "../host/pi-session.ts";
import { confinementOf } from "../policy/confinement.ts";
import { type Call, decide } from "../policy/decide.ts";
import { type Decision, exactRule } from "../policy/decision.ts";
import { type Policy, withCaps } from "../policy/policy.ts";
import { harden } from "../policy/reading-commands.ts";
import type { Sandbox } from "../policy/sandbox/index.ts";
import { withoutDenied } from "../policy/search-results.ts";
import { SANDBOX } from "../role/rules.ts";
import { askApproval } from "../ui/approval.ts";
import type { Asker, Dialogs } from "../ui/dialogs.ts";
import { explain } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import type { ConversationRole } from "./conversation-role.ts";
import type { Permissions } from "./permissions.ts";

export interface GuardSetup {
  role: ConversationRole;
  sandbox: Sandbox;
  dialogs: Dialogs;
  permissions: Permissions;
  /** Whether the tool is Pi's own, so that we know what it does with a call. */
  isBuiltIn(tool: string): boolean;
  /** Absent for the main agent. */
  subagent?: Subagent;
}

export interface Subagent extends Asker {
  /**
   * A last reason not to run a call that its role allows. Without one, the call is about to run. `writable` is where a
   * shell line can write, if that is not everywhere.
   */
  objectionTo(call: Call, id: string, writable?: readonly string[]): Promise<string | undefined>;
  /** Edits a call of a tool that is not Pi's own, so that it acts in the subagent's worktree if it has one. */
  pin(call: Call): void;
  noteRefusal(call: string): void;
}

/** A call that was not denied, from our handler to its result. */
interface Pending {
  policy: Policy;
  decision: Decision;
  signal?: AbortSignal;
  /** The shell line as it was before we wrapped it. */
  line?: string;
  done?(): void;
}

const callOf = ({ toolName, input }: ToolCallEvent | ToolResultEvent): Call => ({
  tool: toolName,
  input: input as Record<string, unknown>,
});

export class Guard implements InnerHooks {
  readonly #setup: GuardSetup;
  readonly #pending = new Map<string, Pending>();

  constructor(setup: GuardSetup) {
    this.#setup = setup;
  }

  /** Denies at once, so that no other extension asks the user about a call that cannot run. */
  onCall(event: ToolCallEvent, signal: AbortSignal | undefined): ToolCallEventResult | undefined {
    const { role, isBuiltIn } = this.#setup;
    const policy = role.policy();
    if (!policy) return undefined;
    const call = callOf(event);
    const decision = role.allowsTool(call.tool) ? decide(policy, call) : outsideRole(call.tool);
    if (decision.verdict === "deny") return this.#refuse(call, decision);
    if (decision.filters && !isBuiltIn(call.tool))
      return this.#refuse(call, { ...decision, reason: "this search could reach a path that your role denies" });
    if (decision.verdict !== "allow" || decision.filters)
      this.#pending.set(event.toolCallId, { policy, decision, signal });
    return undefined;
  }

  async lastOnCall(event: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
    const { subagent, sandbox, isBuiltIn } = this.#setup;
    const call = callOf(event);
    const pending = this.#pending.get(event.toolCallId);
    const refusal = pending?.decision.verdict === "ask" ? await this.#ask(call, pending) : undefined;
    if (refusal) return refusal;

    try {
      const kind = pending?.decision.confinement;
      const confinement = pending && kind === "sandbox" ? confinementOf(pending.policy) : undefined;
      const objection = await subagent?.objectionTo(call, event.toolCallId, kind && (confinement?.writable ?? []));
      if (objection) return { block: true, reason: objection };
      if (pending && kind) {
        const line = String(call.input.command);
        const { command, done } = confinement
          ? sandbox.confine(line, confinement)
          : { command: harden(line), done: undefined };
        Object.assign(pending, { line, done });
        call.input.command = command;
      }
      if (subagent && !isBuiltIn(call.tool)) subagent.pin(call);
      return undefined;
    } catch (error) {
      return { block: true, reason: explain(error) };
    }
  }

  firstOnResult(event: ToolResultEvent): boolean {
    const { role, sandbox, permissions } = this.#setup;
    const pending = this.#pending.get(event.toolCallId);
    if (!pending) return false;
    const { policy, decision, line } = pending;
    const text = event.content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
    if (line !== undefined) event.input.command = line;

    if (decision.filters && !event.isError) {
      const shown = withoutDenied(policy, callOf(event), text, decision.verdict);
      Object.assign(event, { content: [{ type: "text", text: shown }], details: {}, structuredContent: undefined });
      return true;
    }
    // A line that ends in a pipe or in `|| true` has failed without being an error.
    const cause = decision.confinement === "sandbox" ? sandbox.explain(text) : undefined;
    if (!cause || (!event.isError && !/: Read-only file system$|\bEROFS: read-only/m.test(text))) return false;
    const wayOut = decision.runsAlone
      ? ` Alone on its line, with no pipe, \`${oneLine(decision.runsAlone)}\` runs outside it.`
      : this.#wayOut;
    permissions.noteRefusal({ role: role.name, rules: [exactRule("bash", line?.trim())], inSandbox: true });
    event.content = [...event.content, { type: "text", text: `\n[${cause}${wayOut}]` }];
    return true;
  }

  /** However the call ended, and also if it never ran. */
  afterCall(id: string): void {
    this.#pending.get(id)?.done?.();
    this.#pending.delete(id);
  }

  /** A call of an undeclared tool never reaches `tool_call`. Pi's "not found" would leave the model guessing. */
  explainMissing(message: Message): Message | undefined {
    if (message.role !== "toolResult" || !message.isError || this.#setup.role.allowsTool(message.toolName))
      return undefined;
    const [first] = message.content;
    if (first?.type !== "text" || !first.text.startsWith(`Tool ${message.toolName} `)) return undefined;
    const { reason } = this.#refuse({ tool: message.toolName, input: {} }, outsideRole(message.toolName));
    return { ...message, content: [{ type: "text", text: reason }] };
  }

  /** The screen has shown Pi's "not found" by the time that the message is changed, so the user is told apart. */
  noticeFor({ toolName }: { toolName: string }): string | undefined {
    const { role } = this.#setup;
    const isKnown = () => role.tools.facts().some(({ name }) => name === toolName);
    return role.allowsTool(toolName) || !isKnown()
      ? undefined
      : `${toolName} is outside the role ${oneLine(role.name, 60)}. /roles allow can lift that.`;
  }

  /** The next request can be built before `message_end` has been dealt with. */
  explainLatest(messages: Message[]): void {
    const from = messages.findLastIndex(({ role }) => role !== "toolResult") + 1;
    for (const message of messages.slice(from)) Object.assign(message, this.explainMissing(message));
  }

  async #ask(call: Call, pending: Pending): Promise<ToolCallEventResult | undefined> {
    const { role, dialogs, permissions, subagent } = this.#setup;
    const { signal } = pending;
    if (!dialogs.hasUI)
      return this.#refuse(call, {
        ...pending.decision,
        reason: "this call needs the user's yes, and nobody is there to ask",
      });

    const asking = dialogs.show(signal, async (ui) => {
      // An answer to an earlier question, or a change of role, may have settled it.
      const policy = role.policy();
      const decision = policy ? decide(policy, call) : { verdict: "allow" as const };
      Object.assign(pending, { decision, policy: policy ?? pending.policy });
      if (!policy || decision.verdict !== "ask") return { allowed: decision.verdict !== "deny", remark: undefined };
      const answer = await askApproval(ui, {
        asker: subagent?.label ?? oneLine(role.name, 60),
        call,
        decision,
        cwd: policy.surroundings.cwd,
        usesSandbox: policy.lists.flatMap(withCaps).some(({ scope }) => scope === SANDBOX),
        signal,
      });
      const rules = (decision.lifts ?? []).map((rule) => ({ ...rule, answers: true as const }));
      if (answer.allowed && answer.always) permissions.allow(role.name, rules);
      return { remark: undefined, ...answer };
    });
    const answer = await (subagent?.whileAsking(asking) ?? asking);
    if (answer?.allowed) return undefined;
    subagent?.noteRefusal(writeCall(call));
    const remark = answer?.remark ? ` Their remark: ${answer.remark}` : "";
    return { block: true, reason: `NOT_ALLOWED: the user refused this call.${remark}` };
  }

  get #wayOut(): string {
    return this.#setup.dialogs.hasUI ? " The user can lift that with /roles allow." : "";
  }

  #refuse(call: Call, { reason, lifts }: Decision): { block: true; reason: string } {
    const { role, permissions, subagent } = this.#setup;
    subagent?.noteRefusal(writeCall(call));
    if (lifts?.length) permissions.noteRefusal({ role: role.name, rules: lifts });
    const name = (role.active ?? role.state.chosen)?.role ?? "off";
    const wayOut = lifts?.length ? this.#wayOut : "";
    return {
      block: true,
      reason: `NOT_ALLOWED: ${reason}. The role "${name}" allows: ${someOf(role.toolNames(), 40)}.${wayOut}`,
    };
  }
}

const outsideRole = (tool: string): Decision => ({
  verdict: "deny",
  reason: `${tool} is outside your role`,
  lifts: [exactRule(tool)],
});

export function writeCall({ tool, input }: Call): string {
  const argument =
    input.command ?? input.pattern ?? input.path ?? Object.values(input).find((value) => typeof value === "string");
  return oneLine(`${tool} ${argument ?? ""}`, 100);
}
