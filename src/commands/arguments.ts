// The text after `/roles` as words, and the words as a command's arguments and options.
import { existsSync } from "node:fs";
import { type ParseArgsConfig, parseArgs } from "node:util";
import { messageOf, UsageError } from "../util/errors.ts";
import { resolveFrom } from "../util/paths.ts";
import type { Call, Command } from "./command.ts";
import type { ShellRequest } from "./shell.ts";

export interface Word {
  value: string;
  /** As it was typed, with the space before it. */
  raw: string;
}

export const shellWords = (args: string[]): Word[] => args.map((value) => ({ value, raw: ` ${value}` }));

/** People quote where a value has spaces; an apostrophe is just text. */
export function splitWords(line: string): Word[] {
  const words = line.matchAll(/\s*((?:([^\s=]+=)?(["'])(.*?)\3(?=\s|$))|\S+)/gs);
  return Array.from(words, ([raw, word = "", key = "", quote, quoted]) => ({
    value: quote ? key + quoted : word,
    raw,
  }));
}

/** The words before `--`. Those after it are text, whatever they look like. */
export function beforeDashes(words: Word[]): Word[] {
  const end = words.findIndex(({ value }) => value === "--");
  return end < 0 ? words : words.slice(0, end);
}

/** Free text keeps its quotes and line breaks, unless it is one quoted word. */
const asTyped = (words: Word[]): string =>
  words.length === 1
    ? (words[0]?.value ?? "")
    : words
        .map(({ raw }) => raw)
        .join("")
        .trimStart();

/** `"@alice asked for this"` is a sentence, unless a file has that name. */
const namesFile = ({ value }: Word): boolean =>
  /^@\S+$/.test(value) || (/^@./.test(value) && existsSync(resolveFrom(".", value.slice(1))));

export const usageOf = (program: string, { name, takes }: Command): string => `${program} ${name} ${takes}`.trim();

export function parseCall(
  program: string,
  command: Command,
  words: Word[],
  shell?: ShellRequest,
): Pick<Call, "args" | "options" | "input"> {
  const { positionals, options } = command.isVerbatim ? asText(words) : parseOptions(program, command, words);
  // As in Pi itself, only a shell attaches files. Typed into a conversation, `@file` is a mention.
  const mayAttach = shell && command.takesInput ? beforeDashes(words) : [];
  const files = positionals.filter((word) => mayAttach.includes(word) && namesFile(word));
  const input = { stdin: shell?.stdin ?? "", files: files.map(({ value }) => value.slice(1)) };
  const plain = positionals.filter((word) => !files.includes(word));

  const slots = command.takes.split(" ").filter(Boolean);
  const text = slots.at(-1)?.includes("…") && !command.takesList ? [asTyped(plain.splice(slots.length - 1))] : [];
  const args = [...plain.map(({ value }) => value), ...text];
  const hasInput = files.length > 0 || input.stdin.trim() !== "";
  const isRequired = (slot: string) => !slot.startsWith("[") && !(hasInput && slot.endsWith("…"));
  const tooMany = args.length > slots.length && !command.takes.includes("…");
  if (tooMany || slots.some((slot, index) => isRequired(slot) && !args[index]?.trim()))
    throw new UsageError(`usage: ${usageOf(program, command)}`);
  return { args, options, input };
}

/** Every word is an argument, but for `--json` and the first `--`. */
function asText(words: Word[]): { positionals: Word[]; options: object } {
  const before = beforeDashes(words);
  return {
    positionals: [...before.filter(({ value }) => value !== "--json"), ...words.slice(before.length + 1)],
    options: {},
  };
}

function parseOptions(program: string, command: Command, words: Word[]): { positionals: Word[]; options: object } {
  const declared = command.options ?? {};
  const config: NonNullable<ParseArgsConfig["options"]> = { json: { type: "boolean" } };
  for (const [name, { value }] of Object.entries(declared))
    config[name] = value ? { type: "string", multiple: true } : { type: "boolean" };
  // A text may be a list that starts with "- ". No argument can hold a NUL, so one hides it from the parser.
  const args = words.map(({ value }) => (/^-[^=]*\s/.test(value) ? `\0${value}` : value));
  const parse = () => {
    try {
      return parseArgs({ args, options: config, allowPositionals: true, tokens: true });
    } catch (error) {
      const wayOut = `See ${program} ${command.name} --help, or put -- before text that looks like an option.`;
      throw new UsageError(`${messageOf(error).split(/\.\s/)[0]}. ${wayOut}`);
    }
  };
  const { values, tokens } = parse();
  const options = Object.entries(values).map(([name, given]) => {
    if (!Array.isArray(given)) return [name, given];
    const texts = given.map((text) => String(text).replace(/^\0/, ""));
    if (declared[name]?.repeats) return [name, texts];
    if (texts.length > 1) throw new UsageError(`--${name} is given twice, and one would be dropped. Give it once.`);
    return [name, texts[0]];
  });
  return {
    positionals: tokens.flatMap(({ kind, index }) => (kind === "positional" && words[index]) || []),
    options: Object.fromEntries(options),
  };
}
