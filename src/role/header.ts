// Frontmatter as people write it. YAML is gray-matter's job; this file mends the usual slips before it is
// read, and refuses a header in which a restriction could otherwise go missing.

import matter from "gray-matter";
import { MAX, type Place, RoleError } from "../util/errors.ts";
import { isRecord } from "../util/text.ts";
import { plainKey } from "./dialects/dialect.ts";
import { isKnownKey, isRestriction, refuseTypo } from "./dialects/index.ts";
import { splitList, unquote, withoutComment } from "./selectors.ts";

export interface Entry {
  key: string;
  line: number;
  /** The text after the colon. */
  value: string;
  /** The lines up to the next key. */
  rest: string[];
}

const KEY = /^(["']?)([a-zA-Z\u00c0-\ud7ff][\w\u00c0-\ud7ff-]*)\1\s*[:：](.*)$/;
const LIKE_A_KEY = /^[^a-z#]{0,16}([a-z][\w-]*)["']?\s*[:：=]/i;
const PROSE = new Set(["name", "description", "glyph", "color"]);
const invalid = (message: string, place: Place) => new RoleError("INVALID_ROLE", message, place);

export function readHeader(
  yaml: string,
  path: string,
  firstLine: number,
): { data: Record<string, unknown>; entries: Entry[] } {
  const anchors = new Set(Array.from(yaml.matchAll(/(?<![^\s[,])&([\w-]+)/g), ([, name]) => `*${name}`));
  if ((yaml.match(/\*[\w-]+/g) ?? []).filter((alias) => anchors.has(alias)).length > MAX.yamlAliases) {
    throw aliasLimit({ path, line: firstLine });
  }
  const entries = splitEntries(yaml, firstLine);
  const seen = new Set<string>();
  for (const { key, line } of entries) {
    if (key) refuseTypo(key, { path, line });
    if (isKnownKey(key) && seen.has(plainKey(key)))
      throw invalid(`\`${key}\` is given twice. Keep one.`, { path, line });
    seen.add(plainKey(key));
  }

  const read = (sources: string[]): Record<string, unknown> | undefined => {
    const data = parseYaml(sources.join("\n"));
    // An unclosed quote can swallow the lines below it and still be valid YAML.
    return data && entries.every(({ key }) => !isKnownKey(key) || key in data) ? data : undefined;
  };
  const data =
    read(entries.map((entry) => source(entry, anchors))) ??
    read([...new Map(entries.map((entry) => [entry.key, mend(entry, anchors, path)])).values()]);
  if (!data) throw invalid("the header is not valid YAML. Write it as `key: value` lines.", { path, line: firstLine });
  if (anchors.size && weigh(data, 2 * MAX.fileBytes, 0) < 0) throw aliasLimit({ path, line: firstLine });

  // YAML takes `007` for a number, `[WIP]` for a list and `#f80` for a comment.
  for (const entry of entries) {
    if (PROSE.has(plainKey(entry.key)) && typeof data[entry.key] !== "string") data[entry.key] = prose(entry);
  }
  return { data, entries };
}

function splitEntries(yaml: string, firstLine: number): Entry[] {
  const indent = /^([ \t]*)[^\s#]/m.exec(yaml)?.[1] ?? "";
  let entry: Entry = { key: "", line: firstLine, value: "", rest: [] };
  const entries = [entry];
  yaml.split("\n").forEach((written, index) => {
    const line = (written.startsWith(indent) ? written.slice(indent.length) : written).trimEnd();
    const [, , key, value = ""] = KEY.exec(line) ?? [];
    // Example dialogues in a description run on over lines such as `user: "hi"` and `Context: …`.
    const runsOn =
      key && plainKey(entry.key) === "description" && !isKnownKey(key) && /^(user$|assistant$|[A-Z][a-z]+$)/.test(key);
    if (key && !runsOn) {
      entry = { key, line: firstLine + index, value: value.trim(), rest: [] };
      entries.push(entry);
    } else entry.rest.push(line.replace(/^\s+/, (space) => space.replaceAll("\t", "  ").replace(/\s/g, " ")));
  });
  return entries;
}

/** The entry as YAML, with `!x` and `*` quoted so that they are selectors rather than tags and aliases. */
function source({ key, value, rest }: Entry, anchors: ReadonlySet<string>): string {
  if (!key) return rest.join("\n");
  const asWritten = [`${key}: ${value}`, ...rest].join("\n");
  if (!isKnownKey(key) || PROSE.has(plainKey(key))) return asWritten;
  const bare = (item: string) => /^[!*?]/.test(item) && !anchors.has(item);

  const inline = [value, ...rest]
    .map((line) => withoutComment(line))
    .join("\n")
    .trim();
  if (/^\[.*\]$/s.test(inline) && /(^\[|,)\s*[!*?]|\(/.test(inline) && !/:\s|\[\s*\{/.test(inline)) {
    const items = splitList(inline.slice(1, -1));
    return `${key}: [${items.map((item) => (anchors.has(item) ? item : JSON.stringify(item))).join(", ")}]`;
  }
  if (bare(inline) && !/^\S*:\s/.test(inline)) return `${key}: ${JSON.stringify(inline)}`;
  const lines = rest.map((line) => {
    const [, lead = "", item = "", mapped = ""] = /^(\s*(?:- +)?)(.*?)(:\s.*)?$/.exec(withoutComment(line, true)) ?? [];
    return bare(item) && (mapped || lead.includes("-")) ? `${lead}${JSON.stringify(item)}${mapped}` : line;
  });
  return [`${key}: ${value}`, ...lines].join("\n");
}

/** The entry as YAML that parses alone. Prose is taken as it stands; a value that has a meaning is not guessed at. */
function mend(entry: Entry, anchors: ReadonlySet<string>, path: string): string {
  const { key, line, rest } = entry;
  const yaml = source(entry, anchors);
  const isProse = PROSE.has(plainKey(key)) || !isKnownKey(key);
  const runsOn = isProse && rest.some((text) => /^[^\s#-]/.test(text));
  if (!runsOn && (!yaml.trim() || [...anchors].some((alias) => yaml.includes(alias)) || parseYaml(yaml))) return yaml;
  if (!isProse) {
    const inline = withoutComment(entry.value);
    if (!rest.join("") && /^(["'])[^"']*\1\s*,/.test(inline)) return `${key}: ${JSON.stringify(inline)}`;
    throw invalid(`\`${key}\` is not valid YAML. Check its quotes, brackets and indentation.`, { path, line });
  }
  rest.forEach((text, index) => {
    const place = { path, line: line + index + (key ? 1 : 0) };
    const swallowed = LIKE_A_KEY.exec(text)?.[1] ?? /^(tools)\b/.exec(text)?.[1];
    if (swallowed && /^[A-Z]/.test(text)) refuseTypo(swallowed, place);
    if (swallowed && isRestriction(swallowed)) {
      throw invalid(
        `cannot tell whether this is a setting or text. Write \`${swallowed}: …\` at the start of a line.`,
        place,
      );
    }
  });
  return key ? `${key}: ${JSON.stringify(prose(entry))}` : "";
}

function prose({ value, rest }: Entry): string {
  const lines = [value.replace(/^[>|][+-]?$/, ""), ...rest.filter((line) => !line.startsWith("#"))];
  return unquote(
    lines
      .map((line) => line.trim())
      .join("\n")
      .trim(),
  );
}

function parseYaml(yaml: string): Record<string, unknown> | undefined {
  const never = (): never => {
    throw new Error("A header is never run.");
  };
  try {
    // Passing options also bypasses gray-matter's cache, which answers a second read of a bad header with {}.
    // It takes quadratic time over a run of empty lines.
    const { data, content } = matter(`---\n${yaml.replace(/\n{9,}/g, "\n\n")}\n---`, {
      engines: { javascript: never },
    });
    return isRecord(data) && !content ? data : undefined;
  } catch {
    return undefined;
  }
}

/** A whole file of YAML, such as a lens's examples. */
export const readYaml = (text: string, path: string): Record<string, unknown> =>
  readHeader(text.replace(/^\s*---[^\S\n]*$/m, ""), path, 1).data;

/** What is left of `budget` once `value` is written out in full. Aliases can multiply it, or make it endless. */
function weigh(value: unknown, budget: number, depth: number): number {
  if (typeof value !== "object" || value === null) return budget - String(value).length - 1;
  let left = depth > 32 ? -1 : budget - 8;
  for (const item of Object.values(value)) if (left >= 0) left = weigh(item, left, depth + 1);
  return left;
}

const aliasLimit = (place: Place) =>
  new RoleError("LIMIT_EXCEEDED", "the header's YAML aliases expand too far. Write the values out.", place);
