// Puts a list under `skills` in the text of a role's file. Every other byte stays, as do the entries that are kept,
// the comments among them and the style of the list. A YAML printer would keep none of that.
import { isDeepStrictEqual } from "node:util";
import { attempt, RoleError } from "../util/errors.ts";
import { plainKey } from "./dialects/dialect.ts";
import { type Document, headerText, readDocument } from "./document.ts";
import { parseSelectors } from "./selectors.ts";
import { entryOf } from "./skill-list.ts";

/** One entry of the list, with its quotes. */
interface Span {
  start: number;
  end: number;
}

const COMMENT = /(?<!\S)#.*/g;
const ENTRY = /"[^"]*"|'[^']*'|[^\s,，、[\]](?:\{[^}]*\}|\[[^\]]*\]|[^\r\n,，、\]])*(?<!\s)/g;

export const isSkillsKey = (key: string): boolean => /^skills?$/.test(plainKey(key));
const spelled = (entry: string): string => (entry === "!*" ? "none" : entry);
const blank = (text: string): string => " ".repeat(text.length);

/** Text as a YAML value that is read back as it is, also within brackets. */
export const yamlText = (text: string): string =>
  /^\p{L}[\p{L}\p{N} _./*-]*$/u.test(text) && !/^(null|true|false)$/i.test(text) ? text : JSON.stringify(text);

/** `raw` as a role is read: without a byte-order mark, every line ending in `\n`. */
export const asRead = (raw: string): string => raw.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");

/** With no `entries`, the key goes. Gives nothing if the file would not read back as meant. */
export function withSkills(raw: string, entries: readonly string[], path: string): string | undefined {
  const mark = raw.startsWith("\ufeff") ? "\ufeff" : "";
  const text = asRead(raw);
  const before = readDocument(text, path);
  const lines = raw.slice(mark.length).split(/(?<=\n|\r(?!\n))/);
  const eol = /\r\n?|\n/.exec(raw)?.[0] ?? "\n";
  const flow = `[${entries.map(spelled).map(yamlText).join(", ")}]`;
  const [first] = before.entries;
  const closing = first ? first.line - 1 + headerText(text).split("\n").length - 1 : 0;
  const at = before.entries.findLastIndex(({ key }) => isSkillsKey(key));
  const from = (before.entries[at]?.line ?? closing + 1) - 1;
  const to = at < 0 ? from : (before.entries[at + 1]?.line ?? closing + 1) - 1;
  const old = lines.slice(from, to).join("");

  const indent = /^([ \t]*)[^\s#]/m.exec(headerText(text))?.[1] ?? "";
  const line = entries.length ? `${indent}skills: ${flow}${eol}` : "";
  // What cannot be changed in place, such as folded text, is written anew above its comments.
  const anew = line + old.replace(/(.*)(\r\n?|\n)/g, (whole, content) => onlyComment(whole, content, indent));
  const versions = first
    ? [entries.length && at >= 0 ? inPlace(old, entries, eol) : anew, anew]
    : [line && `---${eol}${line}---${eol}`];
  return versions
    .map((version) => mark + [...lines.slice(0, from), version, ...lines.slice(to)].join(""))
    .find((changed) => saysOnly(entries, before, asRead(changed), path));
}

/** What is left of a line once its YAML has gone. */
function onlyComment(line: string, content: string, indent: string): string {
  if (/^\s*(#|$)/.test(content)) return line;
  const comment = content.search(COMMENT);
  return comment < 0 ? "" : indent + line.slice(comment);
}

function saysOnly(entries: readonly string[], before: Document, text: string, path: string): boolean {
  const rest = ({ data, body }: Document) => [body, Object.entries(data).filter(([key]) => !isSkillsKey(key))];
  const isSame = attempt(() => {
    const after = readDocument(text, path);
    const written = Object.entries(after.data).findLast(([key]) => isSkillsKey(key));
    const read = written ? parseSelectors(written[1], { from: "" }).map(entryOf) : [];
    return isDeepStrictEqual(read, entries) && isDeepStrictEqual(rest(after), rest(before));
  });
  return isSame === true;
}

/** `old` runs from the key to the next one. New entries go in first, so that the list is never empty on the way. */
function inPlace(old: string, entries: readonly string[], eol: string): string {
  const { style, spans } = spansIn(old);
  const [first, last] = [spans[0], spans.at(-1)];
  if (!first || !last)
    return old.replace(/[:：](?:[ \t]*\[\s*\])?/, () => `: [${entries.map(spelled).map(yamlText).join(", ")}]`);

  const written = spans.map((span) => canonical(old.slice(span.start, span.end)));
  const leading = entries[0] === "*" && !written.includes("*") ? ["*"] : [];
  let next = leading.length;
  const dropped: number[] = [];
  for (const [index, entry] of written.entries()) {
    if (entry === entries[next]) next++;
    else dropped.push(index + leading.length);
  }

  const quote = style !== "text" && /^["']/.exec(old.slice(last.start))?.[0];
  const write = (entry: string) => (quote ? quote + entry + quote : style === "text" ? entry : yamlText(entry));
  const added = entries.slice(next).map(spelled).map(write);
  const lead = old.slice(lineStart(old, last.start), last.start);
  let text = old;
  const insert = (at: number, more: string) => {
    text = text.slice(0, at) + more + text.slice(at);
  };
  const gap = style === "block" ? eol + (/^\s*-\s+/.exec(lead)?.[0] ?? "") : lead.trim() ? ", " : `,${eol}${lead}`;
  const end = lineEnd(old, last.end);
  const hasComma = /^\s*,/.test(old.slice(last.end, end));
  if (style === "block") insert(end, added.map((entry) => gap + entry).join(""));
  else if (lead.trim() || !added.length || !/^\s*,?\s*#/.test(old.slice(last.end, end)))
    insert(last.end, added.map((entry) => gap + entry).join(""));
  else {
    // The comment after the last entry is about that entry.
    insert(end, eol + lead + added.join(gap) + (hasComma ? "," : ""));
    if (!hasComma) insert(last.end, ",");
  }
  insert(first.start, leading.map((entry) => write(entry) + gap).join(""));
  return without(text, new Set(dropped));
}

/** `text` less the entries at these positions, each with one comma, and with its line if it had one to itself. */
function without(text: string, dropped: ReadonlySet<number>): string {
  const { spans } = spansIn(text);
  const lastKept = spans.findLastIndex((_span, index) => !dropped.has(index));
  const endsInComma = /^\s*,/.test(text.slice(spans.at(-1)?.end));
  let result = text;
  for (const [index, { start, end }] of [...spans.entries()].reverse()) {
    const [head, tail] = [result.slice(0, start), result.slice(end)];
    if (index === lastKept && index < spans.length - 1 && !endsInComma)
      result = result.slice(0, end) + tail.replace(/^[ \t]*[,，、]/, "");
    if (!dropped.has(index)) continue;
    const from = lineStart(result, start);
    const [, indent] = /^([ \t]*)(?:-\s+)?$/.exec(head.slice(from)) ?? [];
    const after = tail.replace(/^[ \t]*[,，、]?[ \t]*/, "");
    if (indent !== undefined && /^[\r\n]/.test(after)) result = head.slice(0, from) + after.replace(/^(\r\n?|\n)/, "");
    else if (indent !== undefined && after.startsWith("#")) result = head.slice(0, from) + indent + after;
    else if (index < lastKept && !/^[\r\n#]/.test(after)) result = head + after;
    else result = (indent === undefined ? head.trimEnd() : head) + tail.replace(/^[ \t]*[,，、]/, "");
  }
  return result;
}

function spansIn(old: string): { style: "block" | "flow" | "text"; spans: Span[] } {
  // All that is not an entry is blanked out, which keeps the entries' offsets.
  let value = old.replace(COMMENT, blank).replace(/^[^:：]*[:：](?:[ \t]*(?:&\S+|[|>][+-]?(?=\s)))?/, blank);
  const style = /^\s*-\s/.test(value) ? "block" : /^\s*\[/.test(value) ? "flow" : "text";
  if (style === "block") value = value.replace(/^[ \t]*-(?=\s)/gm, blank);
  if (style === "text") value = value.replace(/^(\s*)(["'])([^"']*)\2(?=\s*$)/, "$1 $3 ");
  return {
    style,
    spans: Array.from(value.matchAll(ENTRY), ({ 0: entry, index }) => ({ start: index, end: index + entry.length })),
  };
}

function canonical(written: string): string {
  const selectors = attempt(() => parseSelectors(written, { from: "" }));
  return selectors instanceof RoleError ? written : selectors.map(entryOf).join();
}

const lineStart = (text: string, at: number): number =>
  Math.max(text.lastIndexOf("\n", at), text.lastIndexOf("\r", at)) + 1;
const lineEnd = (text: string, at: number): number => at + text.slice(at).search(/[\r\n]|$/);
