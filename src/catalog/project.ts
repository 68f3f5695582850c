// Which folder is the project, and what lies inside it.
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** `limited`: nobody has been asked, so the project's roles load but can widen nothing. */
export type Trust = "trusted" | "limited" | "untrusted";

export const HOW_TO_TRUST = "To trust it, pass --approve, or save that with /trust on a Pi that has it.";

/** Where roles come from. */
export interface Workspace {
  agentDir: string;
  cwd: string;
  /** The folder that holds `.pi`. Path scopes are relative to it. */
  root: string;
  trust: Trust;
  /** The project's settings files that may be read, lowest first. */
  projectSettings: string[];
  /** Role folders that other extensions contribute. */
  contributed: string[];
}

/** The nearest folder with `.pi/agents`, or else with `.pi`, up to the git root; or else the git root or `cwd`. */
export function findRoot(cwd: string): string {
  const folders: string[] = [];
  let gitRoot: string | undefined;
  // `~/.pi` is Pi's own, and makes no project of the folders below it.
  for (let folder = cwd; !gitRoot && (folder === cwd || folder !== homedir()); folder = dirname(folder)) {
    folders.push(folder);
    if (existsSync(join(folder, ".git"))) gitRoot = folder;
    if (folder === dirname(folder)) break;
  }
  const holding = (path: string) => folders.find((folder) => existsSync(join(folder, path)));
  return holding(".pi/agents") ?? holding(".pi") ?? gitRoot ?? cwd;
}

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

/** Whether `path` is `folder` or lies below it, once links are followed. A path that cannot be judged does not. */
export function isInside(folder: string, path: string): boolean {
  try {
    const way = relative(realPath(folder), realPath(path));
    return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
  } catch {
    return false;
  }
}
