// bubblewrap can only protect a path that exists, so a folder stands in for a missing one while a line runs.
// Removing it would lift the protection of every other line, in any Pi, that relies on it. So each line puts an empty
// folder of its own inside, which git does not show, and the placeholder can only be removed by the last to leave.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";

/** A `made` mark is in a folder that we made. A `kept` mark is in one that was there, empty, and has to stay. */
const MARK = /^\.pi-roles-(made|kept)-(\d+)-/;

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

export function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // It is in use, or gone.
  }
}

function entriesOf(folder: string): string[] | undefined {
  try {
    return readdirSync(folder);
  } catch {
    return undefined;
  }
}

export function isPlaceholder(folder: string): boolean {
  const entries = entriesOf(folder) ?? [];
  return entries.length > 0 && entries.every((name) => MARK.test(name));
}

/** Makes sure that something is at `path` until the function that it returns is called. */
export function hold(path: string): () => void {
  const made = mkdirIfMissing(path);
  const entries = entriesOf(path);
  const marks = (entries ?? []).filter((name) => MARK.test(name));
  if (!entries || (entries.length && !marks.length)) return () => {};
  const kind = made || marks.some((name) => MARK.exec(name)?.[1] === "made") ? "made" : "kept";
  const mark = join(path, `.pi-roles-${kind}-${process.pid}-${randomUUID()}`);
  try {
    mkdirSync(mark);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return hold(path);
    if (made) throw error;
    return () => {};
  }
  for (const name of marks) if (!isRunning(Number(MARK.exec(name)?.[2]))) removeIfEmpty(join(path, name));
  return () => {
    removeIfEmpty(mark);
    if (kind === "made") removeIfEmpty(path);
  };
}

function mkdirIfMissing(path: string): boolean {
  try {
    mkdirSync(path);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
