// What a command is given, and what it gives back.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { visibleWidth } from "@mariozechner/pi-tui";
import type { MainAgent } from "../agent/main.ts";
import type { Parameters } from "../prepare/requirements.ts";

export interface Call {
  main: MainAgent;
  ctx: ExtensionContext;
  args: string[];
  options: {
    project?: boolean;
    remove?: boolean;
    "dry-run"?: boolean;
    set?: string[];
  } & Partial<
    Record<
      "description" | "roles" | "skills" | "tools" | "model" | "handle" | "request-id" | "forget" | "role" | "add",
      string
    >
  >;
}

export interface Report {
  json: object;
  text: string;
  /** Problems were found, or a run failed. */
  failed?: boolean;
}

/** The command was called wrongly: exit status 2. */
export class UsageError extends Error {
  readonly code = "USAGE";
}

export function parametersOf({ set }: Call["options"]): Parameters | undefined {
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

export const count = (number: number, thing: string): string => `${number} ${thing}${number === 1 ? "" : "s"}`;
