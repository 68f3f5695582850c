// Brings the results of a conversation's background runs into it: after the turn that is under way, or by waking it.
import type { AgentSession, ExtensionAPI, SessionEntry } from "@mariozechner/pi-coding-agent";
import { isRecord } from "../util/text.ts";
import { labelOf, type RunRecord } from "./record.ts";
import { type RunDetails, resultText, summaryOf } from "./result.ts";
import type { Run } from "./run.ts";

export const RESULT_MESSAGE = "pi-roles:result";

/** Results that land within this of each other wake the conversation once. */
const TOGETHER_MS = 150;

type Conversation = Pick<AgentSession, "isIdle" | "sessionManager">;

interface Letter {
  record: RunRecord;
  wakes: boolean;
}

/** The ids of the runs whose results a message or a tool's result holds. */
export const runsIn = (details: unknown): string[] =>
  isRecord(details) && Array.isArray(details.runs) ? details.runs.map((run: RunRecord) => run.id) : [];

export function deliveredIn(entries: readonly SessionEntry[]): Set<string> {
  const detailsOf = (entry: SessionEntry) =>
    entry.type === "custom_message"
      ? entry.details
      : entry.type === "message" && "details" in entry.message && entry.message.details;
  return new Set(entries.flatMap((entry) => runsIn(detailsOf(entry))));
}

export class Mailbox {
  readonly #pi: Pick<ExtensionAPI, "sendMessage">;
  readonly #conversation: () => Conversation;
  readonly #onDelivered: (id: string) => void;
  /** Each with whether its result is to wake the conversation. */
  readonly #expected = new Map<Run, boolean>();
  #waiting: Letter[] = [];
  /** Handed to Pi, which drops what it has queued if the user aborts. */
  #sent: Letter[] = [];
  #timer?: NodeJS.Timeout;
  #isClosed = false;

  constructor(
    pi: Pick<ExtensionAPI, "sendMessage">,
    conversation: () => Conversation,
    onDelivered: (id: string) => void,
  ) {
    this.#pi = pi;
    this.#conversation = conversation;
    this.#onDelivered = onDelivered;
  }

  /** The run with this handle, while it works in the background. */
  running(handle: string): Run | undefined {
    return [...this.#expected.keys()].find(({ record }) => record.handle === handle.toLowerCase());
  }

  handles(): string[] {
    return [...this.#expected.keys()].flatMap(({ record }) => record.handle ?? []);
  }

  expect(run: Run, { wakes }: { wakes: boolean }): void {
    this.#expected.set(run, wakes);
    void run.result.then((record) => {
      // Whoever stopped it knows already.
      const isNews = this.#expected.get(run) && record.status !== "stopped";
      if (this.#expected.delete(run))
        this.post(record, { wakes: Boolean(isNews || record.reason?.includes("timeout")) });
    });
  }

  /** The caller will hand this run's result over by itself. */
  forget(run: Run): void {
    this.#expected.delete(run);
  }

  post(record: RunRecord, { wakes }: { wakes: boolean }): void {
    this.#waiting.push({ record, wakes });
    if (!this.#isClosed) this.#timer ??= setTimeout(() => this.#whenIdle(), TOGETHER_MS);
  }

  /** Between two requests of a run. */
  afterTurn(): void {
    if (this.#waiting.some(({ wakes }) => wakes)) this.#deliver({ deliverAs: "steer" });
  }

  /** For a conversation that nobody could wake again: waits for the next results, and has it go on with them. */
  async beforeSettling(wait: (event: Promise<unknown>) => Promise<unknown>): Promise<void> {
    if (!this.#waiting.length && this.#expected.size) {
      await wait(Promise.race([...this.#expected.keys()].map(({ result }) => result)));
      if (this.#expected.size) await new Promise((done) => setTimeout(done, TOGETHER_MS));
    }
    if (!this.#isClosed) this.#deliver({ deliverAs: "followUp" });
  }

  /** What an abort dropped joins the conversation, without waking it against the user's wish. */
  afterSettling(): void {
    this.#confirm();
    for (const { record } of this.#sent.splice(0)) this.post(record, { wakes: false });
  }

  /** From now on nothing wakes the conversation. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  /** Adds what is waiting to the conversation, without waking it. */
  flush(): void {
    this.#deliver({ triggerTurn: false });
    this.#confirm();
  }

  #whenIdle(): void {
    this.#timer = undefined;
    if (!this.#waiting.length) return;
    // A run that is under way takes them at the end of its turn. Compaction and the like have no such moment.
    if (!this.#conversation().isIdle) this.#timer = setTimeout(() => this.#whenIdle(), TOGETHER_MS);
    else if (this.#waiting.some(({ wakes }) => wakes)) this.#deliver({ triggerTurn: true });
    else this.flush();
  }

  #deliver(how: Parameters<ExtensionAPI["sendMessage"]>[1]): void {
    const letters = this.#waiting.splice(0);
    if (!letters.length) return;
    this.#sent.push(...letters);
    const content = letters
      .map(({ record }) => `[Subagent ${labelOf(record)} has ended]\n${resultText(record)}`)
      .join("\n\n");
    const details: RunDetails = { version: 1, runs: letters.map(({ record }) => summaryOf(record)) };
    this.#pi.sendMessage({ customType: RESULT_MESSAGE, content, display: true, details }, how);
  }

  #confirm(): void {
    if (!this.#sent.length) return;
    const delivered = deliveredIn(this.#conversation().sessionManager.getEntries());
    for (const { record } of this.#sent) if (delivered.has(record.id)) this.#onDelivered(record.id);
    this.#sent = this.#sent.filter(({ record }) => !delivered.has(record.id));
  }
}
