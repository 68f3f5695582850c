// Judges a command line against command scopes, and gives its objection or nothing.
import { type Command, parse, type Redirection, type Statement, type Word, type WordPart } from "unbash";
import { MAX } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { ScopeLists } from "./path-scopes.ts";

export function commandObjection(line: string, lists: ScopeLists): string | undefined {
  const commands = wordsOf(line);
  if (typeof commands === "string") return `${commands} cannot be checked against your scopes; use plain commands`;
  const outside = commands.find((words) => !lists.every((scopes) => scopes.some((scope) => fitsScope(words, scope))));
  return outside && `\`${oneLine(outside.map((word) => word.text).join(" "))}\` is not a command that you may run`;
}

function fitsScope(words: readonly Word[], scope: string): boolean {
  const parsed = wordsOf(scope);
  const [wanted, second] = typeof parsed === "string" ? [] : parsed;
  if (!wanted || second) return false;
  const open = wanted.at(-1)?.text === "*";
  const fixed = open ? wanted.slice(0, -1) : wanted;
  // The shell would expand a glob that the scope has in quotes.
  const same = (word: Word, other: Word | undefined) => word.value === other?.value && hasGlob(word) === hasGlob(other);
  return (open || words.length === fixed.length) && fixed.every((word, index) => same(word, words[index]));
}

const hasGlob = (word: Word): boolean => Boolean(word.parts?.some((part) => part.type === "Glob"));

/** The words of each command in `line`, or the name of the first thing in it that cannot be judged. */
function wordsOf(line: string): Word[][] | string {
  if (line.length > MAX.commandLength) return "a line this long";
  const script = parse(line);
  if (script.errors?.length) return "a line that is not valid shell";
  const commands: Word[][] = [];
  const nodes: Statement["command"][] = script.commands.map((statement) => statement.command);
  for (const node of nodes) {
    if (node.type === "AndOr" || node.type === "Pipeline") {
      for (const inner of node.commands) nodes.push(inner);
      continue;
    }
    const words = node.type === "Command" ? plainWords(node) : "a loop, condition, function or subshell";
    if (typeof words === "string") return words;
    commands.push(words);
  }
  return commands;
}

function plainWords({ name, prefix, args, redirects }: Command): Word[] | string {
  const words = args.filter((arg) => arg.type === "Word");
  if (prefix.some((item) => item.type === "Assignment") || words.length < args.length) return "setting a variable";
  // `git diff --output=file` is a redirection by another name.
  const writes = name?.value === "git" && words.some(({ value }) => /^--output(=|$)/.test(value));
  if (!name || writes || !redirects.every(isHarmless)) return "a redirection";
  return [name, ...words].every(isLiteral) ? [name, ...words] : "a substitution or expansion";
}

/** Joining streams, as in `2>&1`, and discarding one. */
function isHarmless(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect" || redirect.descriptor?.type === "FileDescriptorVariable") return false;
  const target = redirect.target?.text ?? "";
  return target === "/dev/null" || (redirect.operator === ">&" && /^[12]$/.test(target));
}

function isLiteral({ parts = [] }: { parts?: readonly WordPart[] }): boolean {
  return parts.every(
    (part) =>
      ["Literal", "SingleQuoted"].includes(part.type) ||
      ((part.type === "DoubleQuoted" || part.type === "Glob") && isLiteral(part)),
  );
}
