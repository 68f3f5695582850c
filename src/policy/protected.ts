// Protected paths: the files that decide what a role may do. A role that could write them could lift its own limits.
import { basename, relative, sep } from "node:path";
import type { ToolRule } from "../role/rules.ts";
import { GROUPS } from "../role/tools.ts";
import { isBelow } from "../util/paths.ts";
import { regionsOf } from "./access.ts";
import { absolute, splitScope } from "./paths.ts";
import { isNamed, narrows, type Policy, type ToolFacts, type ToolRules } from "./policy.ts";
import type { Surroundings } from "./surroundings.ts";

// Windows ignores dots and spaces at the end of a name, and has short names.
const FOLDER = /^(\.(pi|git)[. ]*(:.*)?|(pi|git)~\d)$/i;

/** Put first, it makes a list start from nothing: one that starts from everything has named no protected path. */
export const NOTHING_NAMED: ToolRule = { text: "", allow: true, patterns: [], from: "" };

/** Whether `list` keeps its role out of protected paths. With an unscoped shell that would be pretence. */
export function protects(list: ToolRules, tools: Policy["tools"]): boolean {
  if (regionsOf(list, "bash")[0]?.verdict !== "allow") return true;
  // One of Pi's flags, or another extension, may have taken away the shell that the list allows.
  const isShell = ({ name, on, disabledElsewhere }: ToolFacts) =>
    GROUPS.shell.includes(name) && !disabledElsewhere && (on || isNamed([list], name));
  return narrows([list]) && !tools().some(isShell);
}

/** `path` is absolute. */
export function isProtected(path: string, { protectedPaths, worktree }: Surroundings): boolean {
  // A worktree lies in the agent folder, which does not make its files Pi's.
  const inWorktree = worktree !== undefined && isBelow(worktree, path);
  if ((inWorktree ? relative(worktree, path) : path).split(sep).some((name) => FOLDER.test(name))) return true;
  // With a file of this name, git takes any folder for a repository and obeys the `config` beside it.
  if (basename(path) === "HEAD") return true;
  const lower = path.toLowerCase();
  return protectedPaths().some(
    (folder) => isBelow(folder.toLowerCase(), lower) && !(inWorktree && isBelow(folder, worktree)),
  );
}

/** Whether `rule` still counts for a protected path: a denial does, and a grant only if its scope names one. */
export function mayWriteProtected(rule: ToolRule, surroundings: Surroundings): boolean {
  if (rule.answers || (!rule.allow && !rule.ask)) return true;
  return (
    rule.scope !== undefined &&
    splitScope(rule).every(
      ([start, rest]) =>
        rest.split("/").some((name) => FOLDER.test(name)) ||
        (start !== "" && isProtected(absolute(start, surroundings.root), surroundings)),
    )
  );
}
