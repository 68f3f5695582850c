// How a command is declared, what it is given, and what it gives back.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { visibleWidth } from "@mariozechner/pi-tui";
import type { Inventory } from "../host/inventory.ts";
import type { Parameters } from "../prepare/requirements.ts";
import type { SkillIndex } from "../search/skill-index.ts";
import type { Library } from "../session/library.ts";
import type { MainRole } from "../session/main-role.ts";
import type { Permissions } from "../session/permissions.ts";
import type { Startup } from "../session/startup.ts";
import type { Mailbox } from "../subagents/mailbox.ts";
import type { Runs } from "../subagents/runs.ts";
import type { Dialogs } from "../ui/dialogs.ts";
import { UsageError } from "../util/errors.ts";

interface Option {
  /** What the help calls its value. A switch has none. */
  value?: string;
  repeats?: true;
  help: string;
}

type Options = Record<string, Option>;

type ValueOf<O extends Option> = O extends { repeats: true }
  ? string[]
  : O extends { value: string }
    ? string
    : boolean;

/** What a shell gives beside the words. */
export interface Input {
  stdin: string;
  /** Each `@file`, without the `@`. */
  files: string[];
}

/** All that a command may use. Each takes the few of these that it needs. */
export interface Uses {
  ctx: ExtensionContext;
  inventory: Inventory;
  library: Library;
  main: MainRole;
  startup: Startup;
  permissions: Permissions;
  dialogs: Dialogs;
  runs: Runs;
  mailbox: Mailbox;
  skillIndex(): SkillIndex;
}

export interface Call<Values = unknown> extends Uses {
  args: string[];
  options: Values;
  input: Input;
  /** Whether the `pi-roles` bin made the call, so that there is no conversation. */
  inShell: boolean;
  /** Aborts when the shell that is waiting for the result has gone. */
  signal?: AbortSignal;
}

export interface Command<Values = unknown> {
  name: string;
  /** `NAME` is required, `[NAME]` optional, and `…` takes the rest of the line as one text. */
  takes: string;
  /** Whether `…` takes each word as an argument of its own. */
  takesList?: true;
  does: string;
  options?: Options;
  /** Whether piped text and `@file` may add to its text, or stand for it. */
  takesInput?: true;
  /** Whether its last argument is a shell line or a rule, in which `--x` is no option of ours. */
  isVerbatim?: true;
  run(call: Call<Values>): Report | Promise<Report>;
}

/** Types the options that `run` is given from the ones that the command declares. */
export const defineCommand = <const Declared extends Options>(
  command: Command<{ [Name in keyof Declared]?: ValueOf<Declared[Name]> }> & { options?: Declared },
): Command => command;

export interface Report {
  json: object;
  text: string;
  /** Problems were found, or a run failed. */
  failed?: boolean;
}

export const SET = { value: "KEY=VALUE", repeats: true, help: "A parameter; may be repeated" } as const;

export function parametersOf(set: string[] | undefined): Parameters | undefined {
  const pairs = set?.map((pair) => {
    const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new UsageError("--set takes key=value.");
    return [key, value];
  });
  return pairs && Object.fromEntries(pairs);
}

/** Rows as columns. The last column is left ragged. */
export function columns(rows: readonly (readonly string[])[], indent = ""): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.slice(0, -1).entries())
      widths[index] = Math.min(40, Math.max(widths[index] ?? 0, visibleWidth(cell)));
  }
  const padded = (cell: string, index: number) =>
    cell + " ".repeat(Math.max(0, (widths[index] ?? 0) - visibleWidth(cell)));
  return rows.map((row) => (indent + row.map(padded).join("  ")).trimEnd());
}
