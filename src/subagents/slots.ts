// How many runs work at once in the process. A run that only waits for its own children gives its place up meanwhile,
// or eight parents would keep every child out for ever.
import type { Run } from "./run.ts";

export class Slots {
  readonly #size: number;
  readonly #holders = new Set<Run>();
  readonly #queue = new Map<Run, { turn: Promise<void>; start(): void }>();
  /** How many things each run is waiting for. */
  readonly #waits = new Map<Run, number>();

  constructor(size: number) {
    this.#size = size;
  }

  get isFull(): boolean {
    return this.#holders.size >= this.#size;
  }

  /** Resolves when it is the turn of `run`, or when it has been stopped. */
  take(run: Run): Promise<void> {
    if (!this.isFull && !run.signal.aborted) this.#holders.add(run);
    if (this.#holders.has(run) || run.signal.aborted) return Promise.resolve();
    let waiting = this.#queue.get(run);
    if (!waiting) {
      let resolve = () => {};
      const turn = new Promise<void>((done) => {
        resolve = done;
      });
      const start = () => {
        this.#queue.delete(run);
        run.signal.removeEventListener("abort", start);
        resolve();
      };
      run.signal.addEventListener("abort", start);
      waiting = { turn, start };
      this.#queue.set(run, waiting);
    }
    return waiting.turn;
  }

  release(run: Run): void {
    this.#holders.delete(run);
    for (const [next, { start }] of this.#queue) {
      if (this.isFull) break;
      this.#holders.add(next);
      start();
    }
  }

  /** Waits for `event` without a place. The main agent, which is no run, has none to give up. */
  async without<T>(run: Run | undefined, event: Promise<T>): Promise<T> {
    if (!run) return event;
    this.#waits.set(run, (this.#waits.get(run) ?? 0) + 1);
    // It may be in the queue again after an earlier wait, and must not be given a place while it waits.
    this.#queue.get(run)?.start();
    this.release(run);
    try {
      return await event;
    } finally {
      const left = (this.#waits.get(run) ?? 1) - 1;
      if (left) this.#waits.set(run, left);
      else {
        this.#waits.delete(run);
        await this.take(run);
      }
    }
  }
}
