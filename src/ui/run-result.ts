// How a `delegate` call, and a run that has ended, look in the conversation.
import { getMarkdownTheme, keyText, type Theme } from "@mariozechner/pi-coding-agent";
import { type Component, Container, Markdown, Text, truncateToWidth } from "@mariozechner/pi-tui";
import { isRecord, oneLine, printable } from "../util/text.ts";
import { figuresOf, LOOKS, type RunLine } from "./run-lines.ts";

const COLLAPSED_LINES = 6;

export interface RunResult extends RunLine {
  /** Markdown, as the model wrote it. */
  answer: string;
  /** Why it ended, unless it is done. */
  cause?: string;
  model?: string;
  /** In dollars. */
  cost: number;
  /** Its files, its branch and the like. */
  notes: string[];
}

export const markdown = (text: string): Component => new Markdown(printable(text), 0, 0, getMarkdownTheme());

export function factsLine(run: RunResult): string {
  const cost = run.cost > 0 && (run.cost < 0.001 ? "<$0.001" : `$${run.cost.toFixed(run.cost < 1 ? 3 : 2)}`);
  return [run.model && oneLine(run.model, 60), ...figuresOf(run), cost].filter(Boolean).join(" · ");
}

export function headline(run: RunResult, theme: Theme): string {
  const { mark, colour } = LOOKS[run.look];
  return `${theme.fg(colour, mark)} ${theme.bold(run.label)} ${theme.fg(colour, run.state)}`;
}

export function runResult(run: RunResult, expanded: boolean, theme: Theme): Component {
  const result = new Container();
  const add = (text: string) => result.addChild(new Text(text, 0, 0));
  const brief = (text: string) => (expanded ? printable(text) : oneLine(text, 300));
  add(`${headline(run, theme)}${theme.fg("dim", ` · ${factsLine(run)}`)}`);
  if (run.cause) add(theme.fg(LOOKS[run.look].colour, brief(run.cause)));
  if (run.answer) result.addChild(expanded ? markdown(run.answer) : collapsed(markdown(run.answer), theme));
  for (const note of run.notes) add(theme.fg("muted", brief(note)));
  return result;
}

function collapsed(whole: Component, theme: Theme): Component {
  return {
    invalidate: () => whole.invalidate(),
    render(width) {
      const lines = whole.render(width);
      if (lines.length <= COLLAPSED_LINES + 1) return lines;
      const hint = `… ${lines.length - COLLAPSED_LINES} more lines (${keyText("app.tools.expand")} to expand)`;
      return [...lines.slice(0, COLLAPSED_LINES), theme.fg("dim", truncateToWidth(hint, width))];
    },
  };
}

/** The arguments are the model's, and may be half written. Only the result tells whether a task steered a run. */
export function delegateCall(args: unknown, steered: () => boolean, expanded: boolean, theme: Theme): Component {
  const given = isRecord(args) ? args : {};
  const [role = "", handle = "", task = ""] = [given.role, given.handle, given.task].map((value) =>
    typeof value === "string" ? value : "",
  );
  const who = oneLine(role && handle && role !== handle ? `${role} (${handle})` : role || handle, 80);
  const text = new Text("", 0, 0);
  let shown = "";
  return {
    invalidate: () => text.invalidate(),
    render(width) {
      const verb = given.stop === true ? "stop" : steered() ? "steer" : "delegate";
      if (shown !== verb) {
        const words = given.stop === true ? "" : expanded ? printable(task) : oneLine(task, 100);
        text.setText(
          `${theme.fg("toolTitle", theme.bold(verb))} ${theme.fg("accent", who)} ${theme.fg("muted", words)}`,
        );
        shown = verb;
      }
      return text.render(width);
    },
  };
}
