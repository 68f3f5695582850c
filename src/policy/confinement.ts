// What a line in the sandbox may write: the folders that its role may `write` as a whole.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { ToolRule } from "../role/rules.ts";
import { isBelow, realPath } from "../util/paths.ts";
import { absolute, inScope, splitScope } from "./paths.ts";
import { concerns, isScoped, type Policy, ruleOn, withCaps } from "./policy.ts";
import { isProtected } from "./protected.ts";
import type { Confinement } from "./sandbox/index.ts";

export function confinementOf({ lists, surroundings }: Policy): Confinement {
  const { cwd, root, worktree } = surroundings;
  const scoped = lists.flatMap(withCaps).filter((rule) => isScoped(rule) && concerns(rule, "write"));
  const placesOf = (rule: ToolRule) => splitScope(rule).map(([start, rest]) => ({ path: absolute(start, root), rest }));
  const exceptions = scoped.filter(({ allow }) => !allow).flatMap(placesOf);

  const mayWriteAll = (folder: string): boolean => {
    const target = { written: folder, real: realPath(folder), isWholeFolder: true };
    const fits = (rule: ToolRule) => !isScoped(rule) || inScope(target, rule, root);
    // The system binds paths, not patterns, so a denied `**/*.env` leaves no folder that it could be in writable.
    const isBarred = exceptions.some(
      ({ path, rest }) => !/^(\*\*)?$/.test(rest) && (isBelow(path, folder) || isBelow(folder, path)),
    );
    const isFile = lstatSync(folder, { throwIfNoEntry: false })?.isFile();
    return !isBarred && !isFile && lists.every((list) => ruleOn(list, "write", fits).verdict === "allow");
  };
  const candidates = [
    root,
    ...scoped
      .filter(({ allow }) => allow)
      .flatMap(placesOf)
      .map(({ path }) => path),
  ];
  const writable = [...new Set(candidates)].filter(
    (folder) => !isProtected(folder, surroundings) && mayWriteAll(folder),
  );
  if (!writable.length) return { cwd, root, writable, readOnly: [] };

  const protectedPaths = surroundings.protectedPaths().filter((path) => !(worktree && isBelow(path, worktree)));
  const denied = exceptions.filter(({ rest }) => /^(\*\*)?$/.test(rest)).map(({ path }) => path);
  return { cwd, root, writable, readOnly: [join(root, ".git"), join(root, ".pi"), ...protectedPaths, ...denied] };
}
