// Whether a path is within a scope. The scope and the path are resolved the same way: `~`, `..`, then links.
import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import nodePath, { type PlatformPath } from "node:path";
import { fileURLToPath } from "node:url";
import type { ToolRule } from "../role/rules.ts";
import { isBelow, realPath } from "../util/paths.ts";
import { expandBraces, matches, matchesWildcard } from "../util/patterns.ts";
import type { Surroundings } from "./surroundings.ts";

/** A parameter, so that the rules for Windows can be tested anywhere. */
export interface Platform {
  path: PlatformPath;
  home(): string;
  realPath(path: string): string;
  ignoresCase: boolean;
}

const NATIVE: Platform = { path: nodePath, home: homedir, realPath, ignoresCase: process.platform !== "linux" };

/** As Pi's tools read a path: `~`, and on Windows Git Bash's `/c/…`. */
export function absolute(written: string, base: string, { path, home }: Platform = NATIVE): string {
  const isWindows = path.sep === "\\";
  const [, drive, rest] = (isWindows && /^\/(?:mnt\/|cygdrive\/)?([a-z])(\/[^\\]*)?$/i.exec(written)) || [];
  if (drive) return path.resolve(`${drive.toUpperCase()}:${rest ?? "/"}`);
  return (isWindows ? /^~($|[/\\])/ : /^~($|\/)/).test(written)
    ? path.resolve(home(), `.${written.slice(1)}`)
    : path.resolve(base, written);
}

const UNUSUAL_SPACES = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g;
export const withPlainSpaces = (path: string): string => path.replace(UNUSUAL_SPACES, " ");

/** `path`, and the look-alikes that Pi opens when it is not there: a screenshot's name, accents, curly quotes. */
export function withLookalikes(path: string): string[] {
  const spellings = [path, withPlainSpaces(path)].flatMap((form) => [
    form.replace(/ (AM|PM)\./gi, "\u202f$1."),
    ...[form, form.normalize("NFD")].flatMap((each) => [each, each.replaceAll("'", "\u2019")]),
  ]);
  const exists = (each: string) => lstatSync(each, { throwIfNoEntry: false });
  const others = [...new Set(spellings)].filter((each) => each !== path && exists(each));
  return others.length && !exists(path) ? others : [path];
}

/** Where current Pi's tools look. Its earlier releases drop a leading `@` and make spaces plain, so that counts too. */
export function pathsFor(tool: string, path: string, cwd: string): string[] {
  return [...new Set([path, path.replace(/^@/, ""), withPlainSpaces(path.replace(/^@/, ""))])]
    .map((spelling) => absolute(spelling.startsWith("file://") ? fileURLToPath(spelling) : spelling, cwd))
    .flatMap((each) => (tool === "write" ? each : withLookalikes(each)));
}

export interface Target {
  /** Absolute, with its links as they are. */
  written: string;
  real: string;
  /** Whether the call reaches everything below it, as a search of a folder does. */
  isWholeFolder?: boolean;
  /** Whether it is known to lie below a root, so that the folders above that are no part of its name. */
  isInProject?: boolean;
}

/** The way from `folder` down to `path`, with `/`; nothing if it is not below. */
function wayDown(folder: string, path: string, { path: { relative, sep, isAbsolute } }: Platform): string | undefined {
  const way = relative(folder.normalize(), path.normalize());
  return way === ".." || way.startsWith(`..${sep}`) || isAbsolute(way) ? undefined : way.split(sep).join("/");
}

/** `docs/api/*.md` gives the folder `docs/api` and the pattern `*.md`. Brackets are part of a name. */
export function splitScope(
  { scope = "", wildcard, literal }: ToolRule,
  { path }: Platform = NATIVE,
): [string, string][] {
  if (literal) return [[scope, ""]];
  const text = path.sep === "\\" ? scope.replaceAll("\\", "/") : scope;
  return (wildcard ? [text] : expandBraces(text)).map((each) => {
    const segments = each.split("/");
    const first = segments.findIndex((segment) => /[*?]/.test(segment));
    // `\[id\]` is how such a name had to be written while brackets were a pattern.
    const plain = (part: string) => part.replace(/\\([[\]])/g, "$1");
    if (first < 0) return [plain(each), ""];
    return [plain(`${segments.slice(0, first).join("/")}${first ? "/" : ""}`), plain(segments.slice(first).join("/"))];
  });
}

/** A grant counts from the root alone, and what holds back from every root. */
export function fitsPath(target: Target, rule: ToolRule, { root, otherRoots }: Surroundings): boolean {
  if (rule.allow) return inScope(target, rule, root);
  const roots = [root, ...(otherRoots?.() ?? [])];
  const isInProject = roots.some((each) => isBelow(realPath(each), target.real));
  return roots.some((each) => inScope({ ...target, isInProject }, rule, each));
}

export function inScope(target: Target, rule: ToolRule, root: string, platform: Platform = NATIVE): boolean {
  const realRoot = platform.realPath(root);
  const fold = (text: string) => (platform.ignoresCase && !rule.allow ? text.toLowerCase() : text).normalize();
  return splitScope(rule, platform).some(([start, rest]) => {
    const folder = absolute(start, realRoot, platform);
    const real = platform.realPath(folder);
    const fits = (way: string) =>
      rule.wildcard || !rest
        ? matchesWildcard(fold(rest), way)
        : (way === "" && rest === "**") || (way !== "" && matches(fold(rest).replace(/[[\]]/g, "\\$&"), way));
    const reaches = (from: string, path: string): boolean => {
      // `**/*.env` holds back a file outside the project too, by its whole path.
      const isAnywhere = !rule.allow && !start && (rule.wildcard || rest.startsWith("**/")) && !target.isInProject;
      const whole = isAnywhere ? fold(path).replaceAll(platform.path.sep, "/") : undefined;
      const way = wayDown(fold(from), fold(path), platform) ?? whole;
      if (way === undefined) return false;
      // What holds a folder back holds back all that is in it.
      if (!rule.allow && way.split("/").some((_, depth, names) => fits(names.slice(0, depth).join("/")))) return true;
      if (!target.isWholeFolder) return fits(way);
      // These two stand for every name, at every depth, that a search could come upon.
      return (
        (!rule.allow && fits(way)) || ["\u0001", "\u0001/\u0001"].every((name) => fits(way ? `${way}/${name}` : name))
      );
    };
    if (!rule.allow) return reaches(real, target.real) || reaches(absolute(start, root, platform), target.written);
    // A link in the project cannot carry a grant out of it.
    const isInProject = (path: string) => wayDown(realRoot, path, platform) !== undefined;
    return (isInProject(real) || !isInProject(folder)) && reaches(real, target.real);
  });
}
