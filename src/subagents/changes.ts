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
import { labelOf } from "./record.ts";
import type { Run } from "./run.ts";
import { changedFiles } from "./worktree.ts";

/** A file's clock lags ours by up to a tick. */
const TICK_MS = 12;
const now = (): number => performance.timeOrigin + performance.now();

const contentOf = (path: string): string => {
  const text = attempt(() => readText(path));
  return text instanceof RoleError ? "" : text;
};

export class Changes {
  readonly #run: Run;
  readonly #cwd: string;
  /** Every run's since the process was last without one, this one's too. */
  readonly #all: readonly Changes[];
  readonly #startedAt = now();
  readonly #readAt = new Map<string, number>();
  readonly #written = new Map<string, { at: number; before: string }>();
  /** When its shell lines ran. A file that changed then is taken for their doing. */
  readonly #shellTimes = new Map<string, { from: number; to: number }>();
  readonly #undo = new Map<string, () => void>();

  constructor(run: Run, cwd: string, all: readonly Changes[]) {
    this.#run = run;
    this.#cwd = cwd;
    this.#all = all;
  }

  /** Why `call` must not run. Otherwise it is noted now, so that a sibling's call in the same instant meets it. */
  beforeCall({ tool, input }: Call, id: string): string | undefined {
    if (GROUPS.shell.includes(tool))
      this.#shellTimes.set(id, { from: Date.now() - TICK_MS, to: Number.POSITIVE_INFINITY });
    if (tool !== "read" && !GROUPS.write.includes(tool)) return undefined;
    const path = realPath(absolute(String(input.path), this.#cwd));
    if (tool === "read") return void this.#readAt.set(path, now());

    const worktree = this.#run.lineage.map(({ record }) => record.worktree).find(Boolean);
    if (worktree && isBelow(worktree.origin, path) && !isBelow(worktree.folder, path))
      return `NOT_ALLOWED: that is the user's own checkout. You work on a copy of it, in ${worktree.cwd}.`;
    // An `edit` needs the text that it replaces to be there, so only `write` can lose a change.
    const sibling = tool === "write" ? this.#all.find((other) => this.#hasMissed(other, path)) : undefined;
    if (sibling) {
      const name = labelOf(sibling.#run.record);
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
    const family = this.#all.filter((other) => other.#run.lineage.includes(this.#run) && other.#cwd === this.#cwd);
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
    if (this.#run.lineage.includes(other.#run) || other.#run.lineage.includes(this.#run)) return false;
    const seenAt = this.#readAt.get(path) ?? this.#startedAt;
    if ((other.#written.get(path)?.at ?? 0) > seenAt) return true;
    const isExplained = this.#all.some((each) => each.#written.has(path)) || this.#changedByShellAt(path);
    return (
      !isExplained &&
      statSync(path, { throwIfNoEntry: false }) !== undefined &&
      (other.#changedByShellAt(path) ?? 0) > seenAt
    );
  }

  #changedByShellAt(path: string): number | undefined {
    // A file that is gone leaves its time on its folder.
    const at = (statSync(path, { throwIfNoEntry: false }) ?? statSync(dirname(path), { throwIfNoEntry: false }))
      ?.ctimeMs;
    return at && [...this.#shellTimes.values()].some(({ from, to }) => from <= at && at <= to) ? at : undefined;
  }
}
