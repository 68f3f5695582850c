// Which files each run has changed, so that its parent can be told and no sibling writes over them unseen.
import { statSync } from "node:fs";
import { dirname, relative } from "node:path";
import type { Call } from "../policy/decide.ts";
import { absolute } from "../policy/paths.ts";
import { GROUPS } from "../role/tools.ts";
import { diffLines } from "../ui/diff.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { isBelow, realPath } from "../util/paths.ts";
import { readText } from "../util/text.ts";
import { labelOf, type RunRecord } from "./record.ts";
import type { Run } from "./run.ts";
import { changedFiles } from "./worktree.ts";

/** A file's clock lags ours by up to a tick. */
const TICK_MS = 12;
/** Fine enough to order two calls, which `Date.now()` is not. It stands still while the machine sleeps. */
const now = (): number => performance.now();
const moment = () => ({ at: now(), clock: Date.now() });
type Moment = ReturnType<typeof moment>;

const contentOf = (path: string): string => {
  const text = attempt(() => readText(path));
  return text instanceof RoleError ? "" : text;
};

export class Changes {
  /** Records rather than runs, which would keep their conversations in memory for as long as this is needed. */
  readonly #record: RunRecord;
  readonly #lineage: RunRecord[];
  readonly #cwd: string;
  /** With this one among them. */
  readonly #shared: Set<Changes>;
  readonly #started = moment();
  readonly #readAt = new Map<string, Moment>();
  readonly #written = new Map<string, { at: number; before: string }>();
  /** When its shell lines ran. A file that changed then is taken for their doing. */
  readonly #shellTimes = new Map<string, { from: number; to: number }>();
  readonly #undo = new Map<string, () => void>();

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

  get #all(): Changes[] {
    return [...this.#shared];
  }

  /** Why `call` must not run. Otherwise it is noted now, so that a sibling's call in the same instant meets it. */
  beforeCall({ tool, input }: Call, id: string): string | undefined {
    if (GROUPS.shell.includes(tool))
      this.#shellTimes.set(id, { from: Date.now() - TICK_MS, to: Number.POSITIVE_INFINITY });
    if (tool !== "read" && !GROUPS.write.includes(tool)) return undefined;
    const path = realPath(absolute(String(input.path), this.#cwd));
    if (tool === "read") return void this.#readAt.set(path, moment());

    const worktrees = this.#lineage.flatMap((record) => record.worktree ?? []);
    const [worktree] = worktrees;
    if (worktree && worktrees.some(({ origin }) => isBelow(origin, path)) && !isBelow(worktree.folder, path))
      return `NOT_ALLOWED: that is the user's own checkout. You work on a copy of it, in ${worktree.cwd}.`;
    // An `edit` needs the text that it replaces to be there, so only `write` can lose a change.
    const sibling = tool === "write" ? this.#all.find((other) => this.#hasMissed(other, path)) : undefined;
    if (sibling) {
      const name = labelOf(sibling.#record);
      return `NOT_ALLOWED: the subagent ${name} has changed ${input.path} since you last saw it. Read it again first, and keep that work.`;
    }
    const earlier = this.#written.get(path);
    this.#written.set(path, { at: now(), before: earlier?.before ?? contentOf(path) });
    this.#undo.set(id, () => (earlier ? this.#written.set(path, earlier) : this.#written.delete(path)));
    return undefined;
  }

  afterCall(id: string, isError: boolean): void {
    const time = this.#shellTimes.get(id);
    if (time) time.to = Date.now() + 1;
    if (isError) this.#undo.get(id)?.();
    this.#undo.delete(id);
  }

  /** The files that this run and its descendants changed, and the diff of those that a file tool did. */
  async summary(): Promise<{ files: string[]; diff: string }> {
    const family = this.#all.filter((other) => other.#lineage.includes(this.#record) && other.#cwd === this.#cwd);
    const before = new Map(family.flatMap((each) => [...each.#written]).sort((a, b) => b[1].at - a[1].at));
    const others = this.#all.filter((other) => !family.includes(other));
    const byShell = (family.some((each) => each.#shellTimes.size) ? await changedFiles(this.#cwd) : []).filter(
      (path) =>
        !before.has(path) &&
        !others.some((other) => other.#written.has(path)) &&
        family.some((each) => each.#changedByShellAt(path)),
    );
    const name = (path: string) => (isBelow(realPath(this.#cwd), path) ? relative(realPath(this.#cwd), path) : path);
    const diff = [
      ...[...before].flatMap(([path, written]) => [`=== ${name(path)}`, ...diffLines(written.before, contentOf(path))]),
      ...byShell.map((path) => `=== ${name(path)} (changed by a shell line; see git diff)`),
    ];
    return { files: [...before.keys(), ...byShell].map(name).sort(), diff: diff.join("\n") };
  }

  #hasMissed(other: Changes, path: string): boolean {
    if (this.#lineage.includes(other.#record) || other.#lineage.includes(this.#record)) return false;
    const seen = this.#readAt.get(path) ?? this.#started;
    if ((other.#written.get(path)?.at ?? 0) > seen.at) return true;
    const isExplained = this.#all.some((each) => each.#written.has(path)) || this.#changedByShellAt(path);
    return (
      !isExplained &&
      statSync(path, { throwIfNoEntry: false }) !== undefined &&
      (other.#changedByShellAt(path) ?? 0) > seen.clock
    );
  }

  #changedByShellAt(path: string): number | undefined {
    // A file that is gone leaves its time on its folder.
    const at = (statSync(path, { throwIfNoEntry: false }) ?? statSync(dirname(path), { throwIfNoEntry: false }))
      ?.ctimeMs;
    return at && [...this.#shellTimes.values()].some(({ from, to }) => from <= at && at <= to) ? at : undefined;
  }
}
