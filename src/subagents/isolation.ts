// Keeps the calls of a child that works in a worktree out of the checkout that the worktree is a copy of.
import { homedir } from "node:os";
import type { Call } from "../policy/decide.ts";
import { quote } from "../policy/shell-words.ts";
import type { Surroundings } from "../policy/surroundings.ts";
import { GROUPS } from "../role/tools.ts";
import { isBelow, realPath } from "../util/paths.ts";
import type { Run } from "./run.ts";
import type { Worktree } from "./worktree.ts";

export const WORKS_ON_A_COPY =
  "Your working folder is a copy of the user's checkout, and your changes there become a branch. If the task names a path in their checkout, use that file in your copy.";

type PathsFor = Surroundings["pathsFor"];

/** The one that `run` works in comes first, and the one made from the user's checkout last. */
export const worktreesOf = (run: Run): Worktree[] => run.lineage.flatMap(({ record }) => record.worktree ?? []);

/** Why `call` must not run. `writable` is where a shell line can write, if that is not everywhere. */
export function leavesWorktree(
  worktrees: readonly Worktree[],
  { tool, input }: Call,
  pathsFor: PathsFor,
  writable?: readonly string[],
): string | undefined {
  const [own] = worktrees;
  if (!own) return undefined;
  const isTheirs = (path: string) =>
    !isBelow(own.folder, path) && worktrees.some(({ origin }) => isBelow(origin, path));
  const leaves = GROUPS.write.includes(tool)
    ? pathsFor(tool, String(input.path), own.cwd).some((path) => isTheirs(realPath(path)))
    : GROUPS.shell.includes(tool) &&
      (writable?.some(isTheirs) ?? true) &&
      worktrees.some(({ origin }) => namesFolder(String(input.command).replaceAll(own.folder, "."), origin));
  return leaves ? `NOT_ALLOWED: that is the user's own checkout. You work on a copy of it, in ${own.cwd}.` : undefined;
}

/** `/app` is named in `cd /app` and `cat "/app/a"`, but not in `ls src/app` or `ls /apple`. */
function namesFolder(line: string, folder: string): boolean {
  const plain = line.replace(/["'\\]/g, "").replace(/(~|\$HOME|\$\{HOME\})(?=\/)/g, () => homedir());
  const pieces = plain.split(folder.replace(/["'\\]/g, ""));
  return pieces.slice(1).some((after, at) => !/[\w.*})-]$/.test(pieces[at] ?? "") && !/^[\w.-]/.test(after));
}

/** A tool that replaces one of Pi's may be bound to the folder that Pi started in, so its call is made to say where. */
export function pinTo(cwd: string, { tool, input }: Call, pathsFor: PathsFor): void {
  if (tool === "bash") input.command = `cd ${quote(cwd)} || exit\n${input.command}`;
  else if (tool === "powershell")
    input.command = `Set-Location -LiteralPath '${cwd.replaceAll("'", "''")}' -ErrorAction Stop\n${input.command}`;
  else if (GROUPS.read.includes(tool) || GROUPS.write.includes(tool))
    input.path = pathsFor(tool, String(input.path || "."), cwd).at(-1);
}
