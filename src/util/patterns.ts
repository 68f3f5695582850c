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
    if (compiled.size > 20 * MAX.patterns) compiled.clear();
    compiled.set(pattern, test);
  }
  return test(text);
}

/** Like `matches`, for a name: `*` is any name, with a slash in it too. The usual `prefix*` needs no library. */
export function matchesName(pattern: string, name: string): boolean {
  const prefix = pattern.slice(0, -1);
  return pattern.endsWith("*") && !isPattern(prefix) ? name.startsWith(prefix) : matches(pattern, name);
}

/** Another tool's wildcard text, in which `*` is any characters and `?` is one. */
export function matchesWildcard(pattern: string, text: string): boolean {
  // Going back only to the last `*` keeps this quadratic at worst, where a regular expression is exponential.
  let [at, position, star, resume] = [0, 0, -1, 0];
  while (position < text.length) {
    if (pattern[at] === "*") [star, resume] = [at++, position];
    else if (pattern[at] === "?" || pattern[at] === text[position]) [at, position] = [at + 1, position + 1];
    else if (star >= 0) [at, position] = [star + 1, ++resume];
    else return false;
  }
  return /^\**$/.test(pattern.slice(at));
}

export const expandBraces = (pattern: string, most: number = MAX.patterns): string[] =>
  pattern.includes("{") ? braceExpand(pattern, { braceExpandMax: most }) : [pattern];

/** What is left for the patterns of one file, or of a folder of them. Patterns are slow to compile. */
export class PatternBudget {
  #patterns: number = MAX.patterns;
  #characters: number = MAX.filePatternCharacters;
  readonly #folder: { characters: number };

  constructor(folder: { characters: number } = { characters: MAX.folderPatternCharacters }) {
    this.#folder = folder;
  }

  spend(patterns: readonly string[], place: Place): void {
    const refuse = (message: string) => new RoleError("LIMIT_EXCEEDED", message, place);
    for (const pattern of patterns) {
      if (pattern.length > MAX.patternLength) throw refuse(`an entry is longer than ${MAX.patternLength} characters.`);
      if (!isPattern(pattern)) continue;
      if (this.#folder.characters < 0) throw refuse("the patterns of this folder's roles expand past 1 MB. Use `*`.");
      const expanded = expandBraces(pattern, this.#patterns + 1);
      const characters = expanded.reduce((sum, { length }) => sum + length, 0);
      this.#patterns -= expanded.length;
      this.#characters -= characters;
      if (this.#patterns < 0 || this.#characters < 0) {
        throw refuse(`the patterns here expand to more than ${MAX.patterns} entries or 64 KB. Use \`*\`.`);
      }
      this.#folder.characters -= characters;
    }
  }
}

/** Refuses a list whose patterns would be slow to compile, or that minimatch would silently cut short. */
export const checkPatterns = (patterns: readonly string[], place: Place): void =>
  new PatternBudget().spend(patterns, place);
