// Where a path really leads, and what lies inside a folder.
import { lstatSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";

export const resolveFrom = (base: string, path: string): string =>
  resolve(
    base,
    path.replace(/^~(?=$|[/\\])/, () => homedir()),
  );

/** Where a path really leads, also when it, or the target of a link in it, does not exist yet. */
export function realPath(path: string, hops = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || hops > 40 || path === dirname(path)) throw error;
    const folder = realPath(dirname(path), hops);
    const here = join(folder, basename(path));
    if (!lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) return here;
    const target = readlinkSync(here);
    // Not `resolve`, which would cancel a `..` against a link instead of following the link.
    return realPath(isAbsolute(target) ? target : `${folder}${sep}${target}`, hops + 1);
  }
}

/** Whether `path` is `folder` or lies below it, by their text alone. */
export function isBelow(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Whether `path` is `folder` or lies below it, once links are followed. A path that cannot be judged does not. */
export function isInside(folder: string, path: string): boolean {
  try {
    return isBelow(realPath(folder), realPath(path));
  } catch {
    return false;
  }
}

/** Nothing for a path that is missing or cannot be reached. */
export function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Whether a file may have changed at `time` or later. One that is gone has. */
export function changedSince(stats: Stats | undefined, time: number): boolean {
  const changed = stats?.ctimeMs ?? Number.POSITIVE_INFINITY;
  // A file's clock lags ours by a tick, and on some file systems counts whole seconds.
  return changed > time - (changed % 1000 ? 20 : 2000);
}
