// One subagent's work on one task: its status and result, and the ways to steer, stop and watch it.
import type { Message } from "../host/host.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import type { Asker } from "../ui/dialogs.ts";
import type { Countdown } from "./budget.ts";
import { hasEnded, labelOf, type RunRecord, type Status, sum, type Usage } from "./record.ts";

/** What a run can do once its child exists. */
export interface Controls {
  steer(text: string): boolean;
  /** Those of this run, with the one that is being written. */
  messages(): Message[];
  diff(): Promise<string>;
}

export class Run implements Asker {
  readonly record: RunRecord;
  readonly agent: PreparedAgent;
  readonly parent?: Run;
  /** 1 for a child of the main agent. */
  readonly depth: number;
  /** Resolves however the run ends. */
  readonly result: Promise<RunRecord>;
  /** What it is doing, in a few words. */
  activity = "queued";
  controls?: Controls;
  /** Its timeout, from the moment that it works. */
  countdown?: Countdown;
  hasTimedOut = false;
  /** Whether the user reviews its answer. A call that steers it can still ask for that. */
  isGated = false;
  /** What it was told before it had a child to tell. */
  readonly earlySteering: string[] = [];
  readonly #abort = new AbortController();
  readonly #listeners = new Set<() => void>();
  #questions = 0;

  constructor(record: RunRecord, agent: PreparedAgent, parent: Run | undefined, work: (run: Run) => Promise<void>) {
    this.record = record;
    this.agent = agent;
    this.parent = parent;
    this.depth = (parent?.depth ?? 0) + 1;
    this.result = Promise.resolve(this)
      .then(work)
      .then(() => record);
  }

  get status(): Status {
    return this.record.status;
  }

  get label(): string {
    return `Subagent ${labelOf(this.record)}`;
  }

  /** Aborts, with the reason, when the run is stopped. */
  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** This run and those above it. */
  get lineage(): Run[] {
    return [this, ...(this.parent?.lineage ?? [])];
  }

  /** Gives the child `text` before its next request. Says whether there will be one. */
  steer(text: string): boolean {
    if (hasEnded(this.record) || this.signal.aborted) return false;
    if (this.controls) return this.controls.steer(text);
    this.earlySteering.push(text);
    return true;
  }

  /** `reason` ends the sentence "The subagent was stopped: …". */
  stop(reason: string): Promise<RunRecord> {
    if (!hasEnded(this.record)) this.#abort.abort(reason);
    return this.result;
  }

  /** Calls `listener` after every change, until the function that this gives is called. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  update(changes: Partial<RunRecord> = {}, activity = this.activity): void {
    Object.assign(this.record, changes);
    this.activity = activity;
    for (const listener of this.#listeners) listener();
  }

  /** Counts towards the budgets of this run and of those above it. */
  spend({ turns = 0, usage }: { turns?: number; usage?: Usage }): void {
    for (const run of this.lineage)
      run.update({ turns: run.record.turns + turns, usage: sum(run.record.usage, usage) });
  }

  /** Waits for `event` while the timeouts of this run and of those above it stand still. */
  async untimed<T>(event: Promise<T>): Promise<T> {
    const countdowns = this.lineage.flatMap(({ countdown }) => countdown ?? []);
    for (const countdown of countdowns) countdown.pause();
    try {
      return await event;
    } finally {
      for (const countdown of countdowns) countdown.resume();
    }
  }

  async whileAsking<T>(answer: Promise<T>): Promise<T> {
    this.#questions++;
    if (this.status === "running") this.update({ status: "asking" });
    try {
      return await this.untimed(answer);
    } finally {
      if (--this.#questions === 0 && this.status === "asking") this.update({ status: "running" });
    }
  }
}
