// What a line in the sandbox may write: the folders that its role may `write` as a whole.
import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ToolRule } from "../role/rules.ts";
import { isBelow, realPath } from "../util/paths.ts";
import { absolute, fitsPath, splitScope } from "./paths.ts";
import { concerns, isScoped, type Policy, ruleOn, withCaps } from "./policy.ts";
import { isProtected } from "./protected.ts";
import type { Confinement } from "./sandbox/index.ts";

export function confinementOf({ lists, surroundings }: Policy): Confinement {
  const { cwd, root, worktree } = surroundings;
  const scoped = lists.flatMap(withCaps).filter((rule) => isScoped(rule) && concerns(rule, "write"));
  const placesOf = (rule: ToolRule) =>
    [root, ...((!rule.allow && surroundings.otherRoots?.()) || [])].flatMap((each) =>
      splitScope(rule).map(([start, rest]) => ({ path: absolute(start, each), rest })),
    );
  const exceptions = scoped.filter(({ allow }) => !allow).flatMap(placesOf);

  const mayWriteAll = (folder: string): boolean => {
    const target = { written: folder, real: realPath(folder), isWholeFolder: true };
    const fits = (rule: ToolRule) => !isScoped(rule) || fitsPath(target, rule, surroundings);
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
  // A new `.pi` or `.git` on the way down to the working folder would decide the roles of the next start there.
  const onTheWay = foldersUpFrom(cwd).filter((folder) => writable.some((each) => isBelow(each, folder)));
  const homes = [...new Set([root, ...onTheWay])].flatMap((folder) => [join(folder, ".git"), join(folder, ".pi")]);
  return { cwd, root, writable, readOnly: [...homes, ...protectedPaths, ...denied] };
}

const foldersUpFrom = (folder: string): string[] =>
  folder === dirname(folder) ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
