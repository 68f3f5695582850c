// The text after `/roles` as words and options.
import { type ParseArgsConfig, parseArgs } from "node:util";
import { messageOf } from "../util/errors.ts";
import { type Call, UsageError } from "./command.ts";
import type { Command } from "./table.ts";

export interface Word {
  value: string;
  /** As it was typed, with the space before it. */
  raw: string;
}

/** The bin sends a JSON array. People type words, and quote where a value has spaces; an apostrophe is just text. */
export function splitWords(line: string): Word[] {
  if (line.startsWith('["') || line === "[]")
    return JSON.parse(line).map((value: string) => ({ value, raw: ` ${value}` }));
  const words = line.matchAll(/\s*((?:([^\s=]+=)?(["'])(.*?)\3(?=\s|$))|\S+)/gs);
  return Array.from(words, ([raw, word = "", key = "", quote, quoted]) => ({
    value: quote ? key + quoted : word,
    raw,
  }));
}

/** Free text keeps its quotes and line breaks, unless it is one quoted word. */
export const asTyped = (words: Word[]): string =>
  words.length === 1
    ? (words[0]?.value ?? "")
    : words
        .map(({ raw }) => raw)
        .join("")
        .trimStart();

export function parseCall(
  command: Command,
  words: Word[],
  usage: string,
): { positionals: Word[]; options: Call["options"] } {
  const options: NonNullable<ParseArgsConfig["options"]> = { json: { type: "boolean" } };
  for (const [key, [value]] of Object.entries(command.options ?? {}))
    options[key] = { type: value ? "string" : "boolean", multiple: key === "set" };
  // A text may be a list that starts with "- ". No argument can hold a NUL, so one hides it from the parser.
  const args = words.map(({ value }) => (/^-[^=]*\s/.test(value) ? `\0${value}` : value));
  try {
    const { values, tokens } = parseArgs({ args, options, allowPositionals: true, tokens: true });
    const unhidden = Object.entries(values).map(([key, value]) => [
      key,
      typeof value === "string" ? value.replace(/^\0/, "") : value,
    ]);
    return {
      positionals: tokens.flatMap(({ kind, index }) => (kind === "positional" && words[index]) || []),
      options: Object.fromEntries(unhidden),
    };
  } catch (error) {
    const help = `${usage.split(" ", 2).join(" ")} --help`;
    throw new UsageError(
      `${messageOf(error).split(/\.\s/)[0]}. See ${help}, or put -- before text that looks like an option.`,
    );
  }
}
