// The limits on a run together with its descendants. Those of turns and cost end it with one last request to report.
import { count } from "../util/text.ts";
import type { Run } from "./run.ts";

export interface Budget {
  maxTurns?: number;
  /** In seconds. */
  timeout?: number;
  /** In dollars. */
  maxCost?: number;
}

/** The limit that `run`, or a run above it, has reached. */
export function limitReached(run: Run): string | undefined {
  for (const { agent, record } of run.lineage) {
    const whose = record === run.record ? "its" : `${record.role}'s`;
    if (record.turns >= (agent.maxTurns ?? Number.POSITIVE_INFINITY))
      return `it reached ${whose} limit of ${count(agent.maxTurns ?? 0, "turn")} (maxTurns)`;
    if ((record.usage?.cost.total ?? 0) >= (agent.maxCost ?? Number.POSITIVE_INFINITY))
      return `it reached ${whose} limit of $${agent.maxCost} (maxCost)`;
  }
  return undefined;
}

/** No timer of Node's takes longer. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** A timer that stands still while anything has paused it. */
export class Countdown {
  readonly #onEnd: () => void;
  #left: number;
  #since = 0;
  #pauses = 1;
  #timer?: NodeJS.Timeout;

  constructor(seconds: number, onEnd: () => void) {
    this.#left = Math.min(seconds * 1000, LONGEST_TIMEOUT_MS);
    this.#onEnd = onEnd;
    this.resume();
  }

  pause(): void {
    if (this.#pauses++) return;
    clearTimeout(this.#timer);
    this.#left -= performance.now() - this.#since;
  }

  resume(): void {
    if (--this.#pauses) return;
    this.#since = performance.now();
    this.#timer = setTimeout(this.#onEnd, Math.max(this.#left, 0));
  }
}

/** Lets one run's requests through, and counts them. */
export class Requests {
  /** Set once a request has been held back. */
  limit?: string;
  readonly #run: Run;
  /** Present from the moment that the child is asked to report. */
  #left?: number;
  #wasAdmitted = false;

  constructor(run: Run) {
    this.#run = run;
  }

  get isLast(): boolean {
    return this.#left !== undefined;
  }

  admit(): boolean {
    if (this.#left === undefined) this.limit ??= limitReached(this.#run);
    this.#wasAdmitted = !this.#run.signal.aborted && (this.#left === undefined ? !this.limit : this.#left-- > 0);
    if (this.#wasAdmitted) this.#run.spend({ turns: 1 });
    return this.#wasAdmitted;
  }

  /** A request that the provider failed was no turn, and Pi may try it again. */
  refund(): void {
    if (!this.#wasAdmitted) return;
    this.#wasAdmitted = false;
    if (this.#left !== undefined) this.#left++;
    this.#run.spend({ turns: -1 });
  }

  allowLast(): void {
    this.#left = 1;
  }
}
