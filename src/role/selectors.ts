// Selectors: how lists of skills, tools, roles and extensions are written, and what a list selects.
import { type Place, RoleError } from "../util/errors.ts";
import { checkPatterns, isPattern, matchesName } from "../util/patterns.ts";

export interface Selector extends Place {
  /** As written, without `!` and scope. */
  text: string;
  allow: boolean;
  /** Lower-case names or patterns. A group, or another tool's name for a tool, stands for several. */
  patterns: string[];
  scope?: string;
  /** The role that wrote it. */
  from: string;
}

export type Origin = Place & { from: string };

const WORDS = new Map([
  ["all", "*"],
  ["true", "*"],
  ["none", "!*"],
  ["false", "!*"],
]);

/** Splits at commas and line ends that are outside brackets, and unquotes each item. */
export function splitList(text: string): string[] {
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of text.matchAll(/[()[\]{},，、\n]/g)) {
    if ("([{".includes(mark)) depth++;
    else if (")]}".includes(mark)) depth--;
    else if (depth <= 0) {
      items.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return [...items, text.slice(start)].map((item) => unquote(item.trim())).filter(Boolean);
}

export const unquote = (text: string): string => /^(["'])(.*)\1$/s.exec(text)?.[2] ?? text;

/** A line of YAML up to its comment. */
export function withoutComment(line: string, keepIndent = false): string {
  const text = line.slice(0, /(?<!\S)#(?![^"']*["'][\s,\]]*$)/.exec(line)?.index).trimEnd();
  return keepIndent ? text : text.trimStart();
}

/** The items of a value that is a YAML list, comma text, a boolean or empty. */
export function itemsOf(value: unknown): string[] {
  return [value ?? []].flat().flatMap((item) => (item === null ? [] : splitList(String(item))));
}

export function parseSelectors(value: unknown, origin: Origin): Selector[] {
  const items = itemsOf(value);
  checkPatterns(items, origin);
  return (items.length ? items : ["none"]).map((item) => {
    const written = WORDS.get(item.toLowerCase()) ?? item;
    const [, not, text = "", scope] = /^(!|-(?=\S))?\s*([^()"'“”‘’!]+)(?:\((.*)\))?$/s.exec(written) ?? [];
    const name = text.trim();
    if (!name) {
      const message = `cannot read ${JSON.stringify(item)}. Close its quotes and brackets, and put commas between entries.`;
      throw new RoleError("INVALID_ROLE", message, origin);
    }
    const patterns = [not && name.toLowerCase() === "all" ? "*" : name.toLowerCase()];
    return { ...origin, text: name, allow: !not, patterns, ...(scope === undefined ? {} : { scope: scope.trim() }) };
  });
}

/** A list that code makes rather than a user: exact names or patterns, all allowed or all taken away. */
export function selectorsFor(allow: boolean, patterns: readonly string[], from: string): Selector[] {
  return [{ text: patterns.join(", "), allow, patterns: patterns.map((pattern) => pattern.toLowerCase()), from }];
}

/** Whether the list starts from everything, because it only takes away. */
export const startsOpen = (list: readonly Selector[]): boolean => !list.some((selector) => selector.allow);

export const applies = (selector: Selector, lowerName: string): boolean =>
  selector.patterns.some((pattern) => matchesName(pattern, lowerName));

/** Whether `list` selects a thing that goes by any of `names`. */
export function selects(list: readonly Selector[], ...names: string[]): boolean {
  const lower = names.map((name) => name.toLowerCase());
  return list.findLast((selector) => lower.some((name) => applies(selector, name)))?.allow ?? startsOpen(list);
}

const indexes = new WeakMap<object, Map<string, number[]>>();

/** The items that `list` selects, in the order that it names them, each with the role that gave it. */
export function pick<T extends { name: string }>(list: readonly Selector[], items: readonly T[]): Map<T, string> {
  const index = indexes.get(items) ?? indexByName(items);
  indexes.set(items, index);
  const picked = new Map<T, string>(startsOpen(list) ? items.map((item) => [item, list[0]?.from ?? ""]) : []);
  for (const { patterns, allow, from } of list) {
    for (const pattern of patterns) {
      const names = isPattern(pattern) ? [...index.keys()].filter((name) => matchesName(pattern, name)) : [pattern];
      for (const position of names.flatMap((name) => index.get(name) ?? [])) {
        const item = items[position] as T;
        if (!allow) picked.delete(item);
        else if (!picked.has(item)) picked.set(item, from);
      }
    }
  }
  return picked;
}

function indexByName(items: readonly { name: string }[]): Map<string, number[]> {
  const index = new Map<string, number[]>();
  items.forEach(({ name }, position) => {
    index.set(name.toLowerCase(), [...(index.get(name.toLowerCase()) ?? []), position]);
  });
  return index;
}
