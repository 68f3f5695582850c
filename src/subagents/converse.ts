// Takes a child through its task: prompts, steering, another model if one fails, the last request at a limit.
import { once } from "node:events";
import type { AgentSession, AgentSessionEvent } from "@mariozechner/pi-coding-agent";
import { type Image, type Message, modelName } from "../host/host.ts";
import type { Inventory } from "../host/inventory.ts";
import { writeCall } from "../session/guard.ts";
import { isRecord, oneLine } from "../util/text.ts";
import type { Requests } from "./budget.ts";
import type { RunRecord } from "./record.ts";
import { causeOf, endsWell, isUnavailable, reportIn } from "./report.ts";
import type { Run } from "./run.ts";

const REPORT_NOW =
  "You have reached your limit, and can call no more tools. Report now: what is done, what you found, and what is left.";

/** How long a stopped child may take to end. Another extension's tool may never look at its signal. */
const GRACE_MS = 3000;

export type Outcome = Pick<RunRecord, "status" | "reason" | "text">;

export class Talk {
  readonly #run: Run;
  readonly #session: AgentSession;
  readonly #inventory: Inventory;
  readonly #requests: Requests;
  readonly #fallbacks: string[];
  readonly #messages: Message[] = [];
  readonly #givenUp: Promise<unknown>;
  #streaming?: Message;
  #isWorking = true;
  /** What came while the child was between two prompts. */
  readonly #steering: string[];

  constructor(run: Run, session: AgentSession, inventory: Inventory, requests: Requests) {
    this.#run = run;
    this.#session = session;
    this.#inventory = inventory;
    this.#requests = requests;
    this.#fallbacks = [...(run.agent.fallbackModels ?? [])];
    this.#steering = run.earlySteering;
    session.subscribe((event) => this.#observe(event));
    this.#givenUp = once(run.signal, "abort").then(() => {
      void session.abort();
      return new Promise((done) => {
        const timer = setTimeout(done, GRACE_MS);
        void run.result.then(() => clearTimeout(timer));
      });
    });
  }

  messages(): Message[] {
    return this.#streaming ? [...this.#messages, this.#streaming] : this.#messages;
  }

  get hasSteering(): boolean {
    return this.#steering.length > 0 || this.#session.agent.hasQueuedMessages();
  }

  steer(text: string): boolean {
    if (!this.#isWorking || this.#requests.limit) return false;
    // Not `session.steer`, which would take the text for a command or a template.
    const message = { role: "user" as const, content: [{ type: "text" as const, text }], timestamp: Date.now() };
    if (this.#session.isStreaming) this.#session.agent.steer(message);
    else this.#steering.push(text);
    return true;
  }

  /** Works on `task` until the child has answered or cannot go on. */
  async work(task: string, images?: Image[]): Promise<Outcome> {
    const { signal } = this.#run;
    const from = this.#messages.length;
    const last = () => this.#messages.slice(from).findLast(({ role }) => role === "assistant");
    const prompt = (text: string, given?: Image[]) =>
      signal.aborted
        ? undefined
        : Promise.race([this.#inventory.host.runToEnd(this.#session, text, given), this.#givenUp]);

    this.#isWorking = true;
    await prompt([task, ...this.#steering.splice(0)].join("\n\n"), images);
    while (!signal.aborted && !this.#requests.limit) {
      if (isUnavailable(last()) && (await this.#failOver(causeOf(last())))) await prompt("Carry on with the task.");
      else if (this.hasSteering && endsWell(last())) await prompt(this.#steering.splice(0).join("\n\n") || "Go on.");
      else break;
    }
    this.#isWorking = false;
    if (this.hasSteering) this.#run.record.notes.push("It ended before it could read the last message sent to it.");
    const { limit } = this.#requests;
    if (limit) {
      this.#requests.allowLast();
      await prompt(REPORT_NOW);
    }

    const text = reportIn(this.#messages.slice(from));
    if (signal.aborted) return { status: "stopped", reason: String(signal.reason), text };
    if (limit) return { status: "limit", reason: limit, text };
    return endsWell(last()) && text ? { status: "done", text } : { status: "failed", reason: causeOf(last()), text };
  }

  async #failOver(cause: string): Promise<boolean> {
    const name = this.#fallbacks.shift();
    const model = this.#inventory.models().find((candidate) => modelName(candidate) === name);
    if (!model) return name !== undefined && this.#failOver(cause);
    await this.#session.setModel(model);
    const { record } = this.#run;
    this.#run.update({
      model: name,
      notes: [...record.notes, `${record.model} failed (${oneLine(cause, 120)}), so ${name} took over.`],
    });
    return true;
  }

  #observe(event: AgentSessionEvent): void {
    const run = this.#run;
    if (event.type === "tool_execution_start") {
      run.update({}, writeCall({ tool: event.toolName, input: isRecord(event.args) ? event.args : {} }));
    } else if (event.type === "message_update") {
      this.#streaming = event.message;
      run.update({}, "working");
    } else if (event.type === "compaction_end") {
      run.spend({ usage: event.result?.usage });
    } else if (event.type === "message_end") {
      const { message } = event;
      this.#streaming = undefined;
      if (message.role !== "system") this.#messages.push(message);
      if (message.role === "assistant" && message.stopReason === "error") this.#requests.refund();
      // A tool's usage is a descendant's, which has counted itself.
      const isCounted = message.role === "toolResult" && message.toolName === "delegate";
      run.spend({ usage: "usage" in message && !isCounted ? message.usage : undefined });
    }
  }
}
