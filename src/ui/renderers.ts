// How our tools' calls and results, and what routing adds, look in the terminal.
import type { Theme, ToolDefinition } from "@mariozechner/pi-coding-agent";
import { type Component, Text, TruncatedText } from "@mariozechner/pi-tui";
import { oneLine, printable } from "../util/text.ts";

export interface Summarised {
  /** What the user sees of a result until they expand it. */
  summary: string;
}

/** One dim line, with `more` below it if given. */
export const dimly = (theme: Theme, line: string, more?: string): Component =>
  more
    ? new Text(theme.fg("dim", printable(`${line}\n${more}`)), 1, 0)
    : new TruncatedText(theme.fg("dim", oneLine(line)), 1, 0);

/** One line for the call, with the arguments under `keys`, and a summary for the result. */
export function compactly(
  label: string,
  ...keys: string[]
): Required<Pick<ToolDefinition, "label" | "renderCall" | "renderResult">> {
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
      const summary = (details as Partial<Summarised> | undefined)?.summary;
      return new Text(theme.fg(context.isError ? "error" : "muted", printable((!expanded && summary) || text)), 0, 0);
    },
  };
}
