// Which folders are the project, and how far each is trusted.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { isPlaceholder } from "../util/placeholders.ts";

/** `limited`: nobody has been asked, so the project's roles load but can loosen nothing. */
export type Trust = "trusted" | "limited" | "untrusted";

const TRUST: Trust[] = ["untrusted", "limited", "trusted"];
export const isLessTrusted = (a: Trust, b: Trust): boolean => TRUST.indexOf(a) < TRUST.indexOf(b);

export const HOW_TO_TRUST = "To trust it, pass --approve, or save that with /trust on a Pi that has it.";

/** A folder that holds a `.pi`. */
export interface Project {
  root: string;
  trust: Trust;
}

/** Where roles come from. `root` and `trust` are the project's that path scopes and handles belong to. */
export interface Workspace extends Project {
  agentDir: string;
  cwd: string;
  /** From the git root down to the working folder, so the nearest comes last. */
  projects: Project[];
  /** Role folders that other extensions and packages contribute. */
  contributed: string[];
  /** Our keys in the settings that an app holds in memory. They come after the user's file. */
  appSettings?: Record<string, unknown>;
}

export const readableProjects = ({ projects }: Workspace): Project[] =>
  projects.filter(({ trust }) => trust !== "untrusted");

const isThere = (path: string): boolean => existsSync(path) && !isPlaceholder(path);

/**
 * Every folder with a `.pi`, from the git root down to `cwd`. The root is the nearest with `.pi/agents`, or else the
 * nearest of them, or else the git root or `cwd`.
 */
export function findProjects(cwd: string): { root: string; folders: string[]; gitRoot?: string } {
  const folders: string[] = [];
  let gitRoot: string | undefined;
  // `~/.pi` is Pi's own, and makes no project of the folders below it.
  for (let folder = cwd; !gitRoot && (folder === cwd || folder !== homedir()); folder = dirname(folder)) {
    if (isThere(join(folder, ".pi"))) folders.unshift(folder);
    if (isThere(join(folder, ".git"))) gitRoot = folder;
    if (folder === dirname(folder)) break;
  }
  const withRoles = folders.findLast((folder) => existsSync(join(folder, ".pi", "agents")));
  return { root: withRoles ?? folders.at(-1) ?? gitRoot ?? cwd, folders, gitRoot };
}
