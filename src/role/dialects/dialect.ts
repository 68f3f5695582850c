// What a dialect is: a table from one tool's header keys to rows, and what a row may do with its key's value.
import { isRecord } from "../../util/text.ts";
import type { Reading } from "../field.ts";
import type { Field } from "../fields.ts";
import type { ToolRule } from "../rules.ts";
import { THINKING_LEVELS } from "../schema.ts";
import { itemsOf, type Origin } from "../selectors.ts";

export type Data = Record<string, unknown>;
export type Effect = "allow" | "ask" | "deny";

export interface Output extends Reading {
  /** The whole header, by plain key, for keys whose meaning depends on another. */
  header: Data;
  /** The role's file. An override in settings has none. */
  file?: string;
  set(field: Field, value: unknown): void;
  /** Sets a field unless the file sets it under another key. */
  suggest(field: Field, value: unknown): void;
  /** Sets the tools that the file gives. */
  grant(rules: ToolRule[]): void;
  /** Switches on tools that Pi has off, as far as the role's rules permit them anyway. */
  switchOn(tools: string[]): void;
  /** The same for search tools, if the role can `read`. It is for keys that restrict. */
  searchWith(tools: string[]): void;
  /** Holds the role to `rules`, which start from everything. Whatever they allow, they give nothing. */
  restrict(rules: ToolRule[]): void;
  /** Takes tools away, with a warning, because the key limits them in a way that we cannot enforce. */
  remove(tools: string[], inWords: string): void;
  /** Takes names or patterns away, after whatever the field selects. */
  exclude(field: "extensions" | "skills", patterns: string[]): void;
  warn(code: string, message: string): void;
  flag(value: unknown): boolean;
  refuse(reason: string): never;
}

export type Row = (value: unknown, out: Output) => void;

export interface Dialect {
  /** Keys that limit tools. Losing one to a typo or a damaged header would widen access, so that is an error. */
  restrictions?: Record<string, Row>;
  keys?: Record<string, Row>;
  /** Keys of the tool's that mean nothing here. They are never taken for a slip. */
  ignored?: string[];
}

/** `disallowed_tools`, `Disallowed-Tools` and `disallowedTools` are one key. */
export const plainKey = (key: string): string => key.toLowerCase().replace(/[-_\s]/g, "");

export const mapOf = (value: unknown): Data => (isRecord(value) ? value : {});

export const defined = (data: Data): Data =>
  Object.fromEntries(Object.entries(data).filter(([, value]) => value != null));

/** A rule made from data, so that no other tool's text passes through our selector syntax. */
export function rule(effect: Effect, text: string, tools: readonly string[], origin: Origin): ToolRule {
  const patterns = [...new Set(tools)];
  return { ...origin, text, patterns, allow: effect === "allow", ...(effect === "ask" && { ask: true }) };
}

/** A rule about tools that the author did not name one by one, so it is no mistake if Pi lacks them. */
export const silentRule = (...args: Parameters<typeof rule>): ToolRule => ({ ...rule(...args), silent: true });

/** Holds the role to `tools`. */
export function keepOnly(tools: readonly string[], out: Output): void {
  out.restrict([silentRule("deny", "*", ["*"], out.origin), silentRule("allow", tools.join(", "), tools, out.origin)]);
}

/** Whether `item` uses what only our own selectors have: a leading mark, a group, `all`, braces or brackets. */
export const isOurSyntax = (item: string): boolean => /^(?:[!?-]|group:|all$)|^[^(]*[[\]{}]/i.test(item);

/** The items of another tool's list. There `!x` is a name that matches nothing; here it would select all but `x`. */
export function plainItems(value: unknown, out: Output): string[] {
  if ([value].flat().some(isRecord)) out.refuse("must be a list of names");
  const items = itemsOf(value);
  const selector = items.find(isOurSyntax);
  if (selector) out.refuse(`is another tool's key, and takes plain names. "${selector}" is not one`);
  return items;
}

/** A row for another tool's word for `thinking`. A level that Pi lacks is passed over. */
export const thinkingLevel: Row = (value, out) => {
  const level = thinkingOf(value);
  if (level) out.suggest("thinking", level);
};

export const thinkingOf = (value: unknown): string | undefined =>
  value === "none" ? "off" : THINKING_LEVELS.find((level) => level === value);

export const switchedOff = (out: Output): never => out.refuse("switches this role off. Remove that line to use it");

/** A number in quotes is a number. */
export const asNumber = (value: unknown): unknown =>
  typeof value === "string" && /^[\d.]+$/.test(value) ? Number(value) : value;

/** To other tools, 0 is no limit. */
export const turnLimit: Row = (value, out) => asNumber(value) !== 0 && out.set("maxTurns", asNumber(value));
