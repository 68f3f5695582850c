// Changes to the user's files. Each is atomic, and whatever it replaces is kept in the history folder first.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { sync as writeFileAtomic } from "write-file-atomic";
import { attempt, messageOf, RoleError } from "../util/errors.ts";
import { tryLock } from "../util/lock.ts";
import { isInside, realPath } from "../util/paths.ts";
import { readText } from "../util/text.ts";
import type { Workspace } from "./project.ts";

const LOCK_WAIT_MS = 10_000;

export const historyOf = ({ agentDir }: Workspace, path: string): string =>
  join(agentDir, "pi-roles", "history", basename(path, ".md"));

/** A new place in `folder` for a version of `path`, under the same file name. */
function slot(folder: string, path: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return join(mkdtempSync(join(folder, `${new Date().toISOString().replaceAll(":", "-")}-`)), basename(path));
}

function keep(workspace: Workspace, path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const kept = slot(historyOf(workspace, path), path);
  cpSync(realPath(path), kept, { recursive: true, verbatimSymlinks: true });
  return kept;
}

/** Keeps text that is meant for `path`. What stops a save may stop this too, so it has two ways to fall back. */
export function keepDraft(workspace: Workspace, path: string, text: string): string {
  let failure: unknown;
  for (const folder of [historyOf(workspace, path), tmpdir()]) {
    try {
      const kept = slot(folder, path);
      writeFileSync(kept, text);
      return kept;
    } catch (error) {
      failure = error;
    }
  }
  throw new Error(`no draft can be written (${messageOf(failure)}). Copy your text from here:\n\n${text}`);
}

/** What was at a path when the user was shown it. */
export interface Snapshot {
  path: string;
  /** The text, or why it cannot be read; absent if nothing was there. */
  state?: string;
}

export const snapshot = (path: string): Snapshot => ({
  path,
  state: existsSync(path) ? String(attempt(() => readText(path))) : undefined,
});

/** Runs `change` while no other Pi is changing files, unless what the user has `seen` is out of date. */
export async function changeFiles<T>({ agentDir }: Workspace, seen: Snapshot[], change: () => T): Promise<T> {
  const lock = join(agentDir, "pi-roles", "files.lock");
  mkdirSync(dirname(lock), { recursive: true, mode: 0o700 });
  const deadline = Date.now() + LOCK_WAIT_MS;
  let release = tryLock(lock);
  while (typeof release === "string") {
    if (Date.now() > deadline) throw new Error(`${release} is changing roles. If it has gone, remove ${lock}.`);
    await setTimeout(20);
    release = tryLock(lock);
  }
  try {
    const stale = seen.find(({ path, state }) => snapshot(path).state !== state);
    if (stale) throw new Error(`${stale.path} was changed meanwhile, so it is left as it is.`);
    return change();
  } finally {
    release();
  }
}

/** A cloned repository can make any path in `.pi` a link to one of the user's own files. */
function refuseEscape({ root, trust }: Workspace, path: string): void {
  if (trust !== "trusted" && path.startsWith(join(root, ".pi", "")) && root !== homedir() && !isInside(root, path)) {
    throw new RoleError("NOT_ALLOWED", "leads out of a project that you have not trusted, so it is left alone.", {
      path,
    });
  }
}

/** Each of these runs inside `changeFiles`, and gives the path of the version that it kept, if there was one. */
export function saveFile(workspace: Workspace, path: string, content: string | Buffer): string | undefined {
  refuseEscape(workspace, path);
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(content))) return undefined;
  const kept = keep(workspace, path);
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic(path, content);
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
