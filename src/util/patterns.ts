// Our use of minimatch: one set of options, and a bound on what braces may expand to.

import { braceExpand, Minimatch } from "minimatch";
import { MAX, type Place, RoleError } from "./errors.ts";

// `!` belongs to selectors, `#` starts no comment, and extglobs can take exponential time.
const OPTIONS = { dot: true, nonegate: true, nocomment: true, noext: true };
const compiled = new Map<string, (text: string) => boolean>();

export const isPattern = (text: string): boolean => /[*?[{]/.test(text);

export function matches(pattern: string, text: string): boolean {
  if (!isPattern(pattern)) return pattern === text;
  let test = compiled.get(pattern);
  if (!test) {
    const matcher = new Minimatch(pattern, OPTIONS);
    test = (candidate) => matcher.match(candidate);
    compiled.set(pattern, test);
  }
  return test(text);
}

/** Like `matches`, for a name: `*` is any name, with a slash in it too. The usual `prefix*` needs no library. */
export function matchesName(pattern: string, name: string): boolean {
  const prefix = pattern.slice(0, -1);
  return pattern.endsWith("*") && !isPattern(prefix) ? name.startsWith(prefix) : matches(pattern, name);
}

/** Refuses a list whose patterns would be slow to compile, or that minimatch would silently cut short. */
export function checkPatterns(patterns: readonly string[], place: Place): void {
  let left: number = MAX.patterns;
  for (const pattern of patterns) {
    if (pattern.length > MAX.patternLength) {
      throw new RoleError("LIMIT_EXCEEDED", `an entry is longer than ${MAX.patternLength} characters.`, place);
    }
    if (pattern.includes("{")) left -= braceExpand(pattern, { braceExpandMax: left + 1 }).length;
    else if (isPattern(pattern)) left--;
    if (left < 0) {
      throw new RoleError(
        "LIMIT_EXCEEDED",
        `this list expands to more than ${MAX.patterns} patterns. Use \`*\`.`,
        place,
      );
    }
  }
}
