// How roles, and our tools' calls, look in the terminal.
import type { Theme, ToolDefinition } from "@mariozechner/pi-coding-agent";
import { type Component, Text, TruncatedText } from "@mariozechner/pi-tui";
import { explain } from "../role/errors.ts";
import { oneLine, printable } from "../role/text.ts";
import type { Standing } from "./conversation.ts";

const COLOURS = new Map(
  Object.entries({
    red: 31,
    green: 32,
    yellow: 33,
    blue: 34,
    magenta: 35,
    purple: 35,
    cyan: 36,
    white: 37,
    gray: 90,
    grey: 90,
    orange: "38;5;208",
    pink: "38;5;212",
  }),
);

export function paint(text: string, color = ""): string {
  const hex = /^#([\da-f]{2})([\da-f]{2})([\da-f]{2})$/i.exec(color)?.slice(1);
  const code = hex
    ? `38;2;${hex.map((pair) => Number.parseInt(pair, 16)).join(";")}`
    : COLOURS.get(color.toLowerCase());
  return code && !process.env.NO_COLOR ? `\x1b[${code}m${text}\x1b[39m` : text;
}

export const badge = (name: string, glyph?: string): string =>
  `${oneLine(glyph ?? "", 12) || "◆"} ${oneLine(name, 60)}`;

/** The active role, and the ceiling too once the model has moved away from it. */
export function footer({ chosen, active }: Standing, coloured: boolean): string | undefined {
  if (!active && !chosen) return undefined;
  const label = active ? paint(badge(active.role, active.glyph), coloured ? active.color : undefined) : "no role";
  return chosen && chosen !== active ? `${label} (you chose ${oneLine(chosen.role, 60)})` : label;
}

export interface Answer {
  content: { type: "text"; text: string }[];
  /** `summary` is what the user sees until they expand it. `skill` names the one that was loaded. */
  details: { summary: string; skill?: string };
}

export const answer = (text: string, summary = text): Answer => ({
  content: [{ type: "text", text }],
  details: { summary },
});

/** Pi shows the model an error's message only, so the code goes into it. */
export const withCode = <T>(result: Promise<T>): Promise<T> =>
  result.catch((cause) => Promise.reject(new Error(explain(cause), { cause })));

/** One dim line, with `more` below it if given. */
export const dimly = (theme: Theme, line: string, more?: string): Component =>
  more
    ? new Text(theme.fg("dim", printable(`${line}\n${more}`)), 1, 0)
    : new TruncatedText(theme.fg("dim", oneLine(line)), 1, 0);

/** One line for the call, with the arguments under `keys`, and a summary for the result. */
export function compactly(
  label: string,
  ...keys: string[]
): Pick<ToolDefinition, "label" | "renderCall" | "renderResult"> {
  return {
    label,
    renderCall(args, theme: Theme) {
      const [first, ...others] = keys.map((key) =>
        oneLine(String((args as Record<string, unknown>)?.[key] ?? ""), 100),
      );
      return new Text(
        [
          theme.fg("toolTitle", theme.bold(label)),
          theme.fg("accent", first ?? ""),
          theme.fg("muted", others.join(" ")),
        ].join(" "),
        0,
        0,
      );
    },
    renderResult({ content, details }, { expanded }, theme: Theme, context) {
      const text = content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
      const summary = (details as Partial<Answer["details"]> | undefined)?.summary;
      return new Text(theme.fg(context.isError ? "error" : "muted", printable((!expanded && summary) || text)), 0, 0);
    },
  };
}
