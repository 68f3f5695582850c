// The mounts that keep protected paths as they are, inside folders that a line may write.
import { type Dirent, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { hold, isPlaceholder } from "../../util/placeholders.ts";
import { PROTECTED_NAMES, within } from "./confinement.ts";

const MOST_FOLDERS = 2000;
const MOST_LINKS = 40;

/** Whether each path is mounted writable. */
export type Mounts = Map<string, boolean>;

/** `releases` gains what must be called once the line has ended. */
export function protect(writable: readonly string[], paths: readonly string[], releases: (() => void)[]): Mounts {
  const mounts: Mounts = new Map(writable.map((folder) => [folder, true]));
  const frozen = new Set<string>();
  const holdingLinks = new Set<string>();
  const canChange = (folder: string) => writable.some((top) => within(top, folder));

  /** Follows a path as the kernel does, and fixes each step that a line could replace. */
  const walk = (path: string, links: number): void => {
    const names = path.split("/").filter(Boolean);
    let folder = "/";
    try {
      for (const [index, name] of names.entries()) {
        const here = join(folder, name);
        if (frozen.has(here) && !names.includes("..")) return;
        const stats = lstatSync(here, { throwIfNoEntry: false });
        if (stats?.isSymbolicLink()) {
          if (canChange(folder)) holdingLinks.add(folder);
          const target = readlinkSync(here);
          const rest = [isAbsolute(target) ? target : `${folder}/${target}`, ...names.slice(index + 1)];
          if (links < MOST_LINKS) walk(rest.join("/"), links + 1);
          return;
        }
        if (index === names.length - 1 || !stats?.isDirectory() || (canChange(folder) && isPlaceholder(here))) {
          if (!canChange(folder)) return;
          releases.push(hold(here));
          frozen.add(here);
          return;
        }
        // A mount point cannot be renamed, so nothing below it can be moved out of the way.
        if (canChange(folder)) mounts.set(here, true);
        folder = here;
      }
    } catch {
      // We may not look or write here, but a line could change the folder's mode and then do so.
      if (canChange(folder)) frozen.add(folder);
    }
  };
  for (const path of writable.length ? paths : []) walk(path, 0);

  // A link cannot be a mount point. Its folder is closed instead, and what else is in there is opened again.
  for (const folder of holdingLinks) {
    for (const entry of listing(folder)) {
      if (entry.isDirectory() || entry.isFile()) mounts.set(join(folder, entry.name), true);
    }
  }
  for (const folder of holdingLinks) mounts.set(folder, false);
  for (const path of mounts.keys()) if ([...frozen].some((top) => within(top, path))) mounts.delete(path);
  for (const path of frozen) mounts.set(path, false);
  return mounts;
}

/** The `.git` and `.pi` below `top`, as far as a search of its nearest folders finds them. */
export function findProtected(top: string): string[] {
  const found: string[] = [];
  const folders = [top];
  for (const folder of folders) {
    for (const entry of listing(folder)) {
      if (PROTECTED_NAMES.includes(entry.name)) found.push(join(folder, entry.name));
      else if (entry.isDirectory() && entry.name !== "node_modules" && folders.length < MOST_FOLDERS) {
        folders.push(join(folder, entry.name));
      }
    }
  }
  return found;
}

/** Where the repository is, if `path` is the `.git` file of a worktree or a submodule. */
export function linkedRepository(path: string): string[] {
  try {
    if (!path.endsWith("/.git") || !lstatSync(path).isFile()) return [];
    const target = /^gitdir: (.+)/.exec(readFileSync(path, "utf8"))?.[1];
    return target ? [resolve(dirname(path), target).replace(/\/worktrees\/[^/]+$/, "")] : [];
  } catch {
    return [];
  }
}

function listing(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
