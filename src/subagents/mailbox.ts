// Brings the results of a conversation's background runs into it: after the turn that is under way, or by waking it.
// They never go through Pi's steering or follow-up queues, which an abort empties in some modes and not in others.
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentSession, ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { unlessInterrupted } from "../host/interruption.ts";
import { labelOf, type RunRecord } from "./record.ts";
import { type RunDetails, resultText, summaryOf } from "./result.ts";
import type { Run } from "./run.ts";
import type { Runs } from "./runs.ts";

export const RESULT_MESSAGE = "pi-roles:result";

/** Results that land within this of each other wake the conversation once. */
const TOGETHER_MS = 150;

interface Setup {
  pi: Pick<ExtensionAPI, "sendMessage" | "appendUsage">;
  session(): Pick<AgentSession, "isIdle" | "agent" | "sessionManager">;
  runs: Pick<Runs, "history" | "slots">;
  /** The run whose conversation this is; absent for the main agent's. */
  owner?: Run;
}

export class Mailbox {
  readonly #setup: Setup;
  readonly #expected = new Set<Run>();
  readonly #waiting: { record: RunRecord; wakes: boolean }[] = [];
  /** The ids of results that Pi has been given, and may not have saved yet. */
  readonly #handedOver: string[] = [];
  /** Whether a result has joined the conversation that the model is yet to answer. */
  #isUnanswered = false;
  #timer?: NodeJS.Timeout;
  #isClosed = false;

  constructor(setup: Setup) {
    this.#setup = setup;
  }

  /** The run with this handle, while it works in the background. */
  running(handle: string): Run | undefined {
    return [...this.#expected].find(({ record }) => record.handle === handle.toLowerCase());
  }

  handles(): string[] {
    return [...this.#expected].flatMap(({ record }) => record.handle ?? []);
  }

  expect(run: Run, { wakes }: { wakes: boolean }): void {
    this.#expected.add(run);
    void run.result.then((record) => {
      // Whoever stopped it knows already.
      const isNews = record.status !== "stopped" || run.hasTimedOut;
      if (this.#expected.delete(run)) this.post(record, { wakes: wakes && isNews });
    });
  }

  /** A tool's result carries this run's, so no message will. */
  answeredByTool(run: Run): void {
    this.#expected.delete(run);
    this.#handedOver.push(run.record.id);
  }

  post(record: RunRecord, { wakes }: { wakes: boolean }): void {
    this.#waiting.push({ record, wakes });
    this.#lookAgainSoon();
  }

  afterTurn({ goesOn }: { goesOn: boolean }): void {
    this.#confirm();
    this.#isUnanswered = false;
    if (goesOn) this.#deliver({ triggerTurn: false });
  }

  /** Says whether the conversation has a result to go on with. With `waits`, it first waits for the next one. */
  async beforeSettling({ waits }: { waits: boolean }): Promise<boolean> {
    const { runs, owner, session } = this.#setup;
    const { agent } = session();
    const nextResults = async () => {
      await Promise.race([...this.#expected].map(({ result }) => result));
      if (this.#expected.size) await sleep(TOGETHER_MS);
    };
    if (waits && this.#expected.size && !this.#waiting.length && !this.#isUnanswered && !agent.hasQueuedMessages())
      await runs.slots.without(owner, unlessInterrupted(agent, nextResults()));
    // Where nobody else can speak, every result is the model's to answer.
    if (waits && this.#waiting.length) this.#isUnanswered = true;
    if (this.#isUnanswered || this.#hasNews) this.#deliver({ triggerTurn: false });
    return this.#isUnanswered;
  }

  /** What waits after an abort joins the conversation, without waking it against the user's wish. */
  afterSettling({ aborted }: { aborted: boolean }): void {
    this.#isUnanswered = false;
    if (aborted) this.flush();
  }

  /** Waits for every result, and adds them to the conversation. */
  async collect(): Promise<void> {
    const { runs, owner } = this.#setup;
    if (this.#expected.size)
      await runs.slots.without(owner, Promise.all([...this.#expected].map(({ result }) => result)));
    this.flush();
  }

  /** From now on nothing wakes the conversation. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  /** Adds what is waiting to the conversation, which is idle, without waking it. */
  flush(): void {
    this.#deliver({ triggerTurn: false });
    this.#isUnanswered = false;
    this.#confirm();
  }

  get #hasNews(): boolean {
    return this.#waiting.some(({ wakes }) => wakes);
  }

  #lookAgainSoon(): void {
    // A subagent is idle only between two prompts of its run, which decides when it works.
    if (this.#isClosed || this.#setup.owner) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (!this.#waiting.length) return;
      // A run that is under way takes them at the end of its turn. Compaction and the like have no such moment.
      if (!this.#setup.session().isIdle) this.#lookAgainSoon();
      else if (this.#hasNews) this.#deliver({ triggerTurn: true });
      else this.flush();
    }, TOGETHER_MS);
  }

  #deliver(how: { triggerTurn: boolean }): void {
    const { pi, runs, session } = this.#setup;
    this.#isUnanswered ||= this.#hasNews;
    const records = this.#waiting.splice(0).map(({ record }) => record);
    if (!records.length) return;
    for (const record of records) {
      this.#countUsage(record);
      this.#handedOver.push(record.id);
    }
    const conversation = session().sessionManager.getSessionId();
    const content = records.map(
      (record) => `[Subagent ${labelOf(record)} has ended]\n${resultText(record, runs.history, conversation)}`,
    );
    const details: RunDetails = { version: 1, runs: records.map(summaryOf) };
    pi.sendMessage({ customType: RESULT_MESSAGE, content: content.join("\n\n"), display: true, details }, how);
  }

  #countUsage({ usage, model = "", ...record }: RunRecord): void {
    if (!usage) return;
    const { pi, session } = this.#setup;
    const [provider = "", ...id] = model.split("/");
    const entry = { kind: "subagent", provider, model: id.join("/"), usage, note: labelOf(record) };
    // Pi 1.4 has this only on the session, and 0.73.1 not at all.
    if (pi.appendUsage) pi.appendUsage(entry);
    else session().sessionManager.appendUsage?.(entry.kind, provider, entry.model, usage, entry.note);
  }

  #confirm(): void {
    for (const id of this.#handedOver.splice(0)) this.#setup.runs.history.delivered(id);
  }
}
