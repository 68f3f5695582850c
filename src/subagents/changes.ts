// Which files each run has changed, so that its parent can be told and no sibling writes over them unseen.
import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import type { Call } from "../policy/decide.ts";
import { absolute } from "../policy/paths.ts";
import { parseLine } from "../policy/shell.ts";
import { GROUPS } from "../role/tools.ts";
import { diffLines } from "../ui/diff.ts";
import { realPath } from "../util/paths.ts";
import { Baseline, contentOf, stampOf } from "./baseline.ts";
import { labelOf, nameFrom, type RunRecord } from "./record.ts";
import type { Run } from "./run.ts";

/** A file's clock lags ours by up to a tick. */
const TICK_MS = 12;
/** Each file that a shell line changed may take a git process to compare. The others are only named. */
const MOST_COMPARED = 100;
/** Fine enough to order two calls, which `Date.now()` is not. It stands still while the machine sleeps. */
const now = (): number => performance.now();
const moment = () => ({ at: now(), clock: Date.now() });
type Moment = ReturnType<typeof moment>;

interface Written {
  at: number;
  before?: string;
  /** The file as the call left it. Absent until the call has ended. */
  stamp?: string;
}

export class Changes {
  /** Records rather than runs, which would keep their conversations in memory for as long as this is needed. */
  readonly #record: RunRecord;
  readonly #lineage: RunRecord[];
  readonly #cwd: string;
  /** With this one among them. */
  readonly #shared: Set<Changes>;
  readonly #started = moment();
  readonly #readAt = new Map<string, Moment>();
  readonly #lines: (Moment & { line: string })[] = [];
  readonly #written = new Map<string, Written>();
  /** When its shell lines that could write ran. A file that changed then is taken for their doing. */
  readonly #shellTimes = new Map<string, { from: number; to: number }>();
  /** When they changed a file, noted before a file tool replaces the file's time. */
  readonly #changedByShell = new Map<string, number>();
  #baseline?: { at: number; taken: Promise<Baseline | undefined> };
  readonly #onEnd = new Map<string, (isError: boolean) => void>();

  constructor(run: Run, cwd: string, shared: Set<Changes>) {
    this.#record = run.record;
    this.#lineage = run.lineage.map(({ record }) => record);
    this.#cwd = cwd;
    this.#shared = shared;
  }

  /** Drops those that have ended and changed nothing, or did so before any run that is still working began. */
  static prune(shared: Set<Changes>): void {
    const endOf = (each: Changes) => Date.parse(each.#record.endedAt ?? "");
    const oldest = Math.min(...[...shared].filter((each) => !endOf(each)).map((each) => each.#started.clock));
    for (const each of shared) {
      const isEmpty = !each.#written.size && !each.#shellTimes.size;
      if (endOf(each) && (isEmpty || endOf(each) + TICK_MS < oldest)) shared.delete(each);
    }
  }

  /** Those that work in the same tree. */
  get #all(): Changes[] {
    return [...this.#shared].filter((each) => each.#cwd === this.#cwd);
  }

  /** Why `call` must not run. Otherwise it is noted now, so that a sibling's call in the same instant meets it. */
  async beforeCall({ tool, input }: Call, id: string, onlyReads: boolean): Promise<string | undefined> {
    if (GROUPS.shell.includes(tool)) {
      this.#lines.push({ ...moment(), line: String(input.command) });
      if (!onlyReads) await this.#beforeLine(id);
    }
    if (tool !== "read" && !GROUPS.write.includes(tool)) return undefined;
    const path = realPath(absolute(String(input.path), this.#cwd));
    if (tool === "read") return void this.#readAt.set(path, moment());

    if (stampOf(path)) for (const each of this.#all) each.#noteShellChange(path);
    // An `edit` needs the text that it replaces to be there, so only `write` can lose a change.
    const sibling = tool === "write" ? this.#all.find((other) => this.#hasMissed(other, path)) : undefined;
    if (sibling) {
      const name = labelOf(sibling.#record);
      return `NOT_ALLOWED: the subagent ${name} has changed ${input.path} since you last saw it. Read it again first, and keep that work.`;
    }
    const earlier = this.#written.get(path);
    const written: Written = { at: now(), before: earlier ? earlier.before : contentOf(path) };
    this.#written.set(path, written);
    this.#onEnd.set(id, (isError) => {
      written.stamp = stampOf(path);
      if (isError && earlier) this.#written.set(path, earlier);
      else if (isError) this.#written.delete(path);
    });
    return undefined;
  }

  afterCall(id: string, isError: boolean): void {
    const time = this.#shellTimes.get(id);
    if (time) time.to = Date.now() + 1;
    this.#onEnd.get(id)?.(isError);
    this.#onEnd.delete(id);
  }

  /** The files that this run and its descendants changed, and their diff. */
  async summary(): Promise<{ files: string[]; diff: string }> {
    const family = this.#all.filter((other) => other.#lineage.includes(this.#record));
    const [first] = family.flatMap((each) => each.#baseline ?? []).sort((a, b) => a.at - b.at);
    const baseline = await first?.taken;
    const changed = (await baseline?.changed()) ?? [];
    for (const each of family) for (const path of changed) each.#noteShellChange(path);

    const written = new Map(family.flatMap((each) => [...each.#written]).sort((a, b) => b[1].at - a[1].at));
    const byShell = new Set(changed.filter((path) => family.some((each) => each.#changedByShell.has(path))));
    const paths = [...new Set([...written.keys(), ...byShell])].sort();
    const cwd = realPath(this.#cwd);
    const diffs: string[][] = [];
    let compared = 0;
    for (const path of paths) {
      const byTool = written.get(path);
      const isToolFirst = byTool && (!byShell.has(path) || byTool.at < (first?.at ?? 0));
      const before = isToolFirst
        ? byTool.before
        : compared++ < MOST_COMPARED
          ? await baseline?.contentOf(path)
          : undefined;
      const after = before === undefined ? undefined : contentOf(path);
      const title = `=== ${nameFrom(cwd, path)}${stampOf(path) ? "" : " (removed)"}`;
      diffs.push(
        before === undefined || after === undefined
          ? [`${title} (not compared)`]
          : [title, ...diffLines(before, after)],
      );
    }
    return { files: paths.map((path) => nameFrom(cwd, path)).sort(), diff: diffs.flat().join("\n") };
  }

  async #beforeLine(id: string): Promise<void> {
    // The branch of a run in its own worktree says what it changed.
    if (!this.#record.worktree) this.#baseline ??= { at: now(), taken: Baseline.take(this.#cwd) };
    // The line runs even so, and `summary` reports the failure.
    await this.#baseline?.taken.catch(() => {});
    this.#shellTimes.set(id, { from: Date.now() - TICK_MS, to: Number.POSITIVE_INFINITY });
  }

  #hasMissed(other: Changes, path: string): boolean {
    if (this.#lineage.includes(other.#record) || other.#lineage.includes(this.#record)) return false;
    const byShell = other.#changedByShell.get(path) ?? 0;
    // With a line of each running at the time, the change may be this run's own.
    const shellClock = byShell === this.#changedByShell.get(path) ? 0 : byShell;
    const isBefore = ({ at, clock }: Moment) => at < (other.#written.get(path)?.at ?? 0) || clock < shellClock;
    return (
      isBefore(this.#readAt.get(path) ?? this.#started) &&
      !this.#lines.some((each) => !isBefore(each) && pathsIn(each.line, realPath(this.#cwd)).includes(path))
    );
  }

  #noteShellChange(path: string): void {
    if (!this.#shellTimes.size) return;
    const stamp = stampOf(path);
    const isByTool = (each: Changes) => each.#written.has(path) && (each.#written.get(path)?.stamp ?? stamp) === stamp;
    if (this.#all.some(isByTool)) return;
    const at = changedAt(path);
    const ranThen = (each: Changes) => [...each.#shellTimes.values()].some(({ from, to }) => from <= at && at <= to);
    // A folder's time is that of its last change, which may have come after the line that removed the file.
    const mayHaveRemoved = () =>
      !stamp && !this.#all.some(ranThen) && [...this.#shellTimes.values()].some(({ from }) => from <= at);
    if (ranThen(this) || mayHaveRemoved()) this.#changedByShell.set(path, at);
  }
}

/** A file that is gone leaves its time on its folder. */
const changedAt = (path: string): number =>
  stampOf(path) || path === dirname(path) ? lstatSync(path).ctimeMs : changedAt(dirname(path));

/** What the arguments in `line` would be as paths: `cd src && cat a.ts` gives `src` and `src/a.ts`. */
function pathsIn(line: string, cwd: string): string[] {
  let folder = cwd;
  return parseLine(line).commands.flatMap(([name, ...args]) => {
    const paths = args.map(({ value }) => absolute(value, folder));
    if (name?.value === "cd") folder = paths[0] ?? folder;
    return paths;
  });
}
