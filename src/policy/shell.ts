// A shell line as the commands in it, and whether a command is within a scope.
import { basename } from "node:path";
import { type Command, parse, type Redirection, type Statement, type Word, type WordPart } from "unbash";
import type { ToolRule } from "../role/rules.ts";
import { MAX } from "../util/errors.ts";
import { matchesWildcard } from "../util/patterns.ts";

export interface ShellWord {
  value: string;
  /** As it was typed, with its quotes. */
  text: string;
  glob: boolean;
}

export interface Line {
  /** Those that can be seen, also when the line holds more. */
  commands: ShellWord[][];
  /** The first thing in it that cannot be judged, such as "a redirection". */
  obstacle?: string;
  /** Whether a command takes its input from a file. */
  readsFile?: boolean;
}

const WRAPPERS = new Set(
  `. alias ash bash builtin busybox chroot command dash doas env eval exec fish flock hash ionice ksh nice nohup parallel
  script setsid sh source stdbuf strace su sudo taskset time timeout trap unshare watch xargs zsh`.split(/\s+/),
);

export function parseLine(text: string): Line {
  if (text.length > MAX.commandLength) return { commands: [], obstacle: "a line this long" };
  const script = parse(text);
  if (script.errors?.length) return { commands: [], obstacle: "a line that is not valid shell" };
  const line: Line = { commands: [] };
  const nodes: Statement["command"][] = script.commands.map((statement) => statement.command);
  for (const node of nodes) {
    if (node.type === "AndOr" || node.type === "Pipeline") {
      for (const inner of node.commands) nodes.push(inner);
    } else if (node.type === "Command") {
      line.obstacle ??= obstacleIn(node);
      line.readsFile ||= node.redirects.some(isInput);
      if (node.name) line.commands.push([node.name, ...node.args.filter((arg) => arg.type === "Word")].map(toWord));
    } else line.obstacle ??= "a loop, condition, function or subshell";
  }
  return line;
}

const toWord = ({ value, text, parts }: Word): ShellWord => ({
  value,
  text,
  glob: Boolean(parts?.some((part) => part.type === "Glob")),
});

function obstacleIn({ name, prefix, args, redirects }: Command): string | undefined {
  const words = args.filter((arg) => arg.type === "Word");
  if (prefix.some((item) => item.type === "Assignment") || words.length < args.length) return "setting a variable";
  // `git diff --output=file` is a redirection by another name.
  const writes = name?.value === "git" && words.some(({ value }) => /^--output(=|$)/.test(value));
  if (!name || writes || !redirects.every((each) => isHarmless(each) || isInput(each))) return "a redirection";
  return [name, ...words].every(isLiteral) ? undefined : "a substitution or expansion";
}

/** Joining streams, as in `2>&1`, and discarding one. */
function isHarmless(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect" || redirect.descriptor?.type === "FileDescriptorVariable") return false;
  const target = redirect.target?.text ?? "";
  return target === "/dev/null" || (redirect.operator === ">&" && /^[12]$/.test(target));
}

/** `< file`. To bash, `/dev/tcp/host/port` is a connection. */
function isInput(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect" || redirect.operator !== "<" || redirect.descriptor || !redirect.target)
    return false;
  return isLiteral(redirect.target) && !toWord(redirect.target).glob && !redirect.target.value.includes("/dev/");
}

function isLiteral({ parts = [] }: { parts?: readonly WordPart[] }): boolean {
  return parts.every(
    (part) =>
      ["Literal", "SingleQuoted"].includes(part.type) ||
      ((part.type === "DoubleQuoted" || part.type === "Glob") && isLiteral(part)),
  );
}

/** Whether the command runs another, which no scope can see. */
export function isWrapper([name, ...args]: readonly ShellWord[]): boolean {
  const program = basename(name?.value ?? "");
  if (program === "find") return args.some(({ value }) => /^-(exec|ok)(dir)?$/.test(value));
  if (program === "git") return args[0]?.value === "-c" || args.some(({ value }) => value.startsWith("alias."));
  return Boolean(name?.glob) || WRAPPERS.has(program);
}

export const writeCommand = (words: readonly ShellWord[]): string => words.map(({ text }) => text).join(" ");

const scopeWords = new WeakMap<ToolRule, ShellWord[] | undefined>();

function wordsOfScope(rule: ToolRule): ShellWord[] | undefined {
  if (!scopeWords.has(rule)) {
    const { commands, obstacle } = parseLine(rule.scope ?? "");
    scopeWords.set(rule, obstacle || commands.length > 1 ? undefined : commands[0]);
  }
  return scopeWords.get(rule);
}

/** A grant is taken word for word. What holds a command back also knows it by its other spellings. */
export function fitsScope(words: readonly ShellWord[], rule: ToolRule): boolean {
  if (rule.literal) return writeCommand(words) === rule.scope;
  const holdsBack = !rule.allow;
  return (holdsBack ? spellingsOf(words) : [words]).some(
    (spelling) => ((rule.wildcard || holdsBack) && fitsText(spelling, rule)) || fitsWords(spelling, rule, holdsBack),
  );
}

function fitsText(words: readonly ShellWord[], { scope = "" }: ToolRule): boolean {
  const text = words.map(({ value }) => value).join(" ");
  return matchesWildcard(scope, text) || (scope.endsWith(" *") && matchesWildcard(scope.slice(0, -2), text));
}

function fitsWords(words: readonly ShellWord[], rule: ToolRule, holdsBack: boolean): boolean {
  const wanted = wordsOfScope(rule);
  if (!wanted) return false;
  const isOpen = wanted.at(-1)?.text === "*";
  const fixed = isOpen ? wanted.slice(0, -1) : wanted;
  const same = (word: ShellWord, given: ShellWord | undefined) =>
    // The shell would expand a glob that the scope has in quotes.
    (word.value === given?.value && word.glob === given.glob) ||
    (holdsBack && given?.glob && matchesWildcard(given.value.replace(/\[.+?\]/g, "?"), word.value));
  return (isOpen || words.length === fixed.length) && fixed.every((word, index) => same(word, words[index]));
}

/** `/usr/bin/git -C web push` is also `git -C web push` and `git push`. */
function spellingsOf(words: readonly ShellWord[]): (readonly ShellWord[])[] {
  const [first, ...args] = words;
  if (!first) return [words];
  const program = { ...first, value: basename(first.value) };
  const spellings = [words, [program, ...args]];
  // An option may take the word after it, so each word up to the first that follows no option may be the subcommand.
  for (let at = 1; at < args.length && at < 20; at++) {
    const followsOption = args[at - 1]?.value.startsWith("-");
    if (!followsOption && !args[at - 2]?.value.startsWith("-")) break;
    spellings.push([program, ...args.slice(at)]);
  }
  return spellings;
}
