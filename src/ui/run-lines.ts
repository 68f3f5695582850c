// A run in one line, as the widget, `/roles runs` and the progress in a shell show it.
import type { Theme } from "@mariozechner/pi-coding-agent";
import { truncateToWidth, visibleWidth } from "@mariozechner/pi-tui";

/** Each kind of run has a mark of its own, since a terminal may have no colours. */
export const LOOKS = {
  queued: { mark: "○", colour: "muted" },
  working: { mark: "●", colour: "accent" },
  asking: { mark: "?", colour: "warning" },
  done: { mark: "✓", colour: "success" },
  stopped: { mark: "■", colour: "warning" },
  failed: { mark: "✗", colour: "error" },
} as const;

/** Its texts are printable, and on one line. */
export interface RunLine {
  id: string;
  label: string;
  /** 0 for a run that is listed under no other. */
  depth: number;
  look: keyof typeof LOOKS;
  /** What it is doing, or how it ended. */
  state: string;
  task: string;
  turns: number;
  tokens: number;
  milliseconds: number;
}

export type Colours = Pick<Theme, "fg">;
export const NO_COLOURS: Colours = { fg: (_colour, text) => text };

/** Below this width the figures leave no room for what a run is doing. */
const NARROW = 64;

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const two = (value: number) => String(Math.floor(value % 60)).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600
    ? `${Math.floor(seconds / 60)}m${two(seconds)}s`
    : `${Math.floor(seconds / 3600)}h${two(seconds / 60)}m`;
}

function rounded(value: number): string {
  if (value < 1000) return String(value);
  const [amount, unit] = value < 999_500 ? [value / 1000, "k"] : [value / 1_000_000, "M"];
  return `${amount.toFixed(amount < 9.95 ? 1 : 0)}${unit}`;
}

export const figuresOf = ({ turns, tokens, milliseconds }: RunLine): string[] => [
  `${turns} ${turns === 1 ? "turn" : "turns"}`,
  `${rounded(tokens)} tokens`,
  duration(milliseconds),
];

/** `text` in exactly `width` columns. Pi's cut ends in a reset of colours, which plain text must not have. */
export function fit(text: string, width: number): string {
  const cut = truncateToWidth(text, Math.max(0, width), "…").replaceAll("\x1b[0m", "");
  return cut + " ".repeat(Math.max(0, width - visibleWidth(cut)));
}

/** One line of at most `width` columns for each run, with the columns in line. */
export function runLines(runs: readonly RunLine[], width: number, colours = NO_COLOURS): string[] {
  const rows = runs.map((run) => ({ run, figures: figuresOf(run).slice(width < NARROW ? -1 : 0) }));
  const widest = (of: (row: (typeof rows)[number]) => number) => Math.max(...rows.map(of));
  const nameWidth = Math.min(
    Math.floor(width / 3),
    widest(({ run }) => 2 * run.depth + visibleWidth(run.label)),
  );
  return rows.map(({ run, figures }) => {
    const { mark, colour } = LOOKS[run.look];
    const indent = "  ".repeat(run.depth);
    const right = figures
      .map((figure, column) => figure.padStart(widest((row) => row.figures[column]?.length ?? 0)))
      .join("  ");
    const room = width - nameWidth - right.length - 6;
    if (room < 4) return fit(`${indent}${mark} ${run.label}`, width);
    const middle = fit([run.state, run.task].filter(Boolean).join(" · "), room);
    const state = middle.startsWith(run.state) ? run.state : middle;
    return [
      `${indent}${colours.fg(colour, mark)} ${fit(run.label, nameWidth - indent.length)}`,
      colours.fg(run.look === "working" ? "text" : colour, state) + colours.fg("dim", middle.slice(state.length)),
      colours.fg("dim", right),
    ].join("  ");
  });
}

/** Such as "2 working, 1 waiting for you". */
export function tally(runs: readonly RunLine[]): string {
  const counted = (words: string, ...looks: RunLine["look"][]) => {
    const { length } = runs.filter(({ look }) => looks.includes(look));
    return length ? [`${length} ${words}`] : [];
  };
  return [
    ...counted("waiting for you", "asking"),
    ...counted("working", "working"),
    ...counted("queued", "queued"),
    ...counted("ended", "done", "stopped", "failed"),
  ].join(", ");
}

/** A heading that counts every run, and `most` of them. Those that wait for the user are the last to be left out. */
export function widgetLines(runs: readonly RunLine[], width: number, most: number, colours = NO_COLOURS): string[] {
  const rank = ({ look }: RunLine) => ["asking", "working", "queued"].indexOf(look);
  const kept = new Set(runs.toSorted((a, b) => rank(a) - rank(b)).slice(0, most));
  const shown = runs.filter((run) => kept.has(run));
  const hidden = most && runs.length > most ? ` (${runs.length - most} not shown)` : "";
  const heading = fit(`Subagents: ${tally(runs)}${hidden} · /roles runs`, width).trimEnd();
  return [colours.fg("muted", heading), ...runLines(shown, width, colours)];
}
