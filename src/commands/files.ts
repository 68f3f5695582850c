// Changes to the user's files. Each is atomic, and whatever it replaces is kept in the history folder first.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Workspace } from "../catalog/project.ts";
import { RoleError } from "../util/errors.ts";
import { isInside, realPath } from "../util/paths.ts";

export const historyOf = ({ agentDir }: Workspace, path: string): string =>
  join(agentDir, "pi-roles", "history", basename(path, ".md"));

/** A new place in the history for a version of `path`, under the same file name. */
function slot(workspace: Workspace, path: string): string {
  const folder = historyOf(workspace, path);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return join(mkdtempSync(join(folder, `${new Date().toISOString().replaceAll(":", "-")}-`)), basename(path));
}

function keep(workspace: Workspace, path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const kept = slot(workspace, path);
  cpSync(realPath(path), kept, { recursive: true, verbatimSymlinks: true });
  return kept;
}

/** Keeps text that was meant for `path` and is not going there. */
export function keepDraft(workspace: Workspace, path: string, text: string): string {
  const kept = slot(workspace, path);
  writeFileSync(kept, text);
  return kept;
}

/** A cloned repository can make any path in `.pi` a link to one of the user's own files. */
function refuseEscape({ root, trust }: Workspace, path: string): void {
  if (trust !== "trusted" && path.startsWith(join(root, ".pi", "")) && root !== homedir() && !isInside(root, path)) {
    throw new RoleError("NOT_ALLOWED", "leads out of a project that you have not trusted, so it is left alone.", {
      path,
    });
  }
}

/** Each of these gives the path of the version that it kept, if there was one. */
export function saveFile(workspace: Workspace, path: string, content: string | Buffer): string | undefined {
  refuseEscape(workspace, path);
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(content))) return undefined;
  const kept = keep(workspace, path);
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic.sync(path, content);
  return kept;
}

/** `fill` is given a hidden folder, which becomes `path` once it is complete. */
export function saveFolder(workspace: Workspace, path: string, fill: (folder: string) => void): string | undefined {
  refuseEscape(workspace, path);
  mkdirSync(dirname(path), { recursive: true });
  const staged = mkdtempSync(join(dirname(path), ".new-"));
  try {
    fill(staged);
    const kept = retire(workspace, path);
    renameSync(staged, path);
    return kept;
  } finally {
    rmSync(staged, { recursive: true, force: true });
  }
}

export function retire(workspace: Workspace, path: string): string | undefined {
  refuseEscape(workspace, path);
  const kept = keep(workspace, path);
  rmSync(path, { recursive: true, force: true });
  return kept;
}

export const keptLine = (kept: string | undefined): string[] =>
  kept ? [`The earlier version is kept at ${kept}`] : [];
