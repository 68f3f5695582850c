// Which folder is the project.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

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
