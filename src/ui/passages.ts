// A transcript, a report or a diff as lines to read.
import type { Theme } from "@mariozechner/pi-coding-agent";
import { wrapTextWithAnsi } from "@mariozechner/pi-tui";
import { oneLine, printable, revealed } from "../util/text.ts";
import { colourDiff } from "./diff.ts";
import { markdown } from "./run-result.ts";

export interface Passage {
  kind: "prompt" | "answer" | "thinking" | "call" | "result" | "error" | "note" | "diff";
  /** As it came from the model or the tool. */
  text: string;
}

const OUTPUT_LINES = 4;

/** A diff is there to be judged, so what a terminal would hide is written out. The line ends of Windows are not. */
export const readableDiff = (diff: string): string => revealed(diff.replace(/\r?\n/g, "\n").replace(/\n$/, ""));

function firstLines(text: string): string[] {
  const lines = text.trimEnd().split("\n");
  const kept = lines.slice(0, OUTPUT_LINES).map((line) => printable(line.slice(0, 300)));
  return lines.length > OUTPUT_LINES ? [...kept, `… ${lines.length - OUTPUT_LINES} more lines`] : kept;
}

/** `isWhole` keeps all of a tool's output and of the model's thinking. */
function plainLines({ kind, text }: Passage, isWhole: boolean): string[] {
  if (kind === "diff") return readableDiff(text).split("\n");
  if (kind === "call") return [`→ ${isWhole ? printable(text) : oneLine(text)}`];
  const isAside = kind === "result" || kind === "error" || kind === "thinking";
  const lines = isAside && !isWhole ? firstLines(text) : printable(text).trimEnd().split("\n");
  return lines.map((line) => (kind === "prompt" ? "> " : isAside ? "  " : "") + line);
}

/** A call stands right under what announced it, and its output under the call. */
const startsParagraph = ({ kind }: Passage, before: Passage | undefined): boolean =>
  before !== undefined &&
  (kind === "note" || kind === "call" ? before.kind !== kind : kind !== "result" && kind !== "error");

export const plainText = (passages: readonly Passage[]): string =>
  passages
    .flatMap((passage, at) => [
      ...(startsParagraph(passage, passages[at - 1]) ? [""] : []),
      ...plainLines(passage, false),
    ])
    .join("\n");

const COLOURS = {
  prompt: "accent",
  thinking: "dim",
  call: "toolTitle",
  result: "dim",
  error: "error",
  note: "muted",
} as const;

/** Lays passages out for a terminal. Only those that have changed since the last time are laid out again. */
export class Passages {
  readonly #theme: Theme;
  #isWhole = false;
  #width = 0;
  #laidOut: (Passage & { lines: readonly string[] })[] = [];
  #lines: string[] = [];

  constructor(theme: Theme) {
    this.#theme = theme;
  }

  invalidate(): void {
    this.#laidOut = [];
  }

  toggleWhole(): void {
    this.#isWhole = !this.#isWhole;
    this.invalidate();
  }

  lines(passages: readonly Passage[], width: number): readonly string[] {
    const before = width === this.#width ? this.#laidOut : [];
    this.#width = width;
    this.#laidOut = passages.map((passage, at) => {
      const known = before[at];
      const isSame = known?.kind === passage.kind && known.text === passage.text;
      return isSame ? known : { ...passage, lines: this.#layOut(passage, width) };
    });
    if (before.length !== passages.length || this.#laidOut.some((each, at) => each !== before[at]))
      this.#lines = this.#laidOut.flatMap((each, at) =>
        startsParagraph(each, passages[at - 1]) ? ["", ...each.lines] : each.lines,
      );
    return this.#lines;
  }

  #layOut(passage: Passage, width: number): readonly string[] {
    const { kind, text } = passage;
    if (kind === "answer") return markdown(text).render(width);
    const lines = plainLines(passage, this.#isWhole).map((line) => line.replaceAll("\t", "   "));
    const coloured =
      kind === "diff" ? colourDiff(lines, this.#theme) : lines.map((line) => this.#theme.fg(COLOURS[kind], line));
    // Measuring a line is slow, and a diff may have a hundred thousand.
    const surelyFits = (line = "") => line.length <= width && /^[ -~]*$/.test(line);
    return coloured.flatMap((line, at) => (surelyFits(lines[at]) ? line : wrapTextWithAnsi(line, width)));
  }
}
