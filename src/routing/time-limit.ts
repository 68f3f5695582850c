// A limit on the time that one prompt spends on matching, since anybody can write a lens.
// minimatch does not backtrack, so each match is short and the time can be checked between them.

export class TimeLimit {
  #left: number;
  #end = 0;

  constructor(milliseconds: number) {
    this.#left = milliseconds;
  }

  get isSpent(): boolean {
    return this.#left <= 0;
  }

  /** Within `count`: whether the work should go on. */
  get hasTime(): boolean {
    return performance.now() < this.#end;
  }

  /** Counts the time of `work`, which checks `hasTime` as it goes. Work that runs out of time gives nothing. */
  count<T>(work: () => T): T | undefined {
    if (this.isSpent) return undefined;
    this.#end = performance.now() + this.#left;
    const result = work();
    this.#left = this.#end - performance.now();
    return this.isSpent ? undefined : result;
  }
}
