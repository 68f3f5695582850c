// A window on more lines than the terminal holds, and the frame of a screen that has one.
import type { Theme } from "@mariozechner/pi-coding-agent";
import {
  type KeybindingsManager,
  matchesKey,
  type TUI,
  type TuiMouseEvent,
  type TuiMouseEventResult,
  truncateToWidth,
  visibleWidth,
} from "@mariozechner/pi-tui";

/** What Pi gives to a screen. */
export interface Display {
  tui: TUI;
  theme: Theme;
  keys: KeybindingsManager;
}

/** Pi's footer, its "Working" line, and our widget at its smallest. */
const ROWS_OF_OTHERS = 8;

/** The rows that are left for a screen's body beside `frame` rows of its own. */
export const bodyHeight = (tui: TUI, frame: number): number => Math.max(3, tui.terminal.rows - ROWS_OF_OTHERS - frame);

/** A line across the screen, which may end in a few words. */
export function rule(theme: Theme, width: number, words = ""): string {
  const end = words && ` ${words} `;
  const line = "─".repeat(Math.max(0, width - visibleWidth(end) - 2));
  return truncateToWidth(theme.fg("border", line) + theme.fg("dim", end) + theme.fg("border", "──"), width, "");
}

export class Pager {
  readonly #follows: boolean;
  /** Infinite while it follows the end. */
  #top: number;
  #height = 1;
  #length = 0;

  /** One that `follows` starts at the end, and stays with the end whenever the user scrolls there. */
  constructor({ follows }: { follows: boolean }) {
    this.#follows = follows;
    this.#top = follows ? Number.POSITIVE_INFINITY : 0;
  }

  get #last(): number {
    return Math.max(0, this.#length - this.#height);
  }

  get #first(): number {
    return Math.min(this.#top, this.#last);
  }

  /** Such as "21–40 of 300", or nothing if all of it is shown. */
  get position(): string {
    return this.#last ? `${this.#first + 1}–${this.#first + this.#height} of ${this.#length}` : "";
  }

  /** Always `height` lines, so that the screen does not jump as the text grows. */
  window(lines: readonly string[], height: number): string[] {
    this.#length = lines.length;
    this.#height = height;
    return Array.from({ length: height }, (_, row) => lines[this.#first + row] ?? "");
  }

  handleInput(data: string, keys: KeybindingsManager): void {
    if (keys.matches(data, "tui.select.up")) this.#scroll(-1);
    else if (keys.matches(data, "tui.select.down")) this.#scroll(1);
    else if (keys.matches(data, "tui.select.pageUp")) this.#scroll(1 - this.#height);
    else if (keys.matches(data, "tui.select.pageDown")) this.#scroll(this.#height - 1);
    else if (matchesKey(data, "home")) this.#scroll(-this.#length);
    else if (matchesKey(data, "end")) this.#scroll(this.#length);
  }

  handleMouse({ wheelDelta }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (!wheelDelta) return undefined;
    this.#scroll(wheelDelta);
    return { handled: true, render: true };
  }

  #scroll(lines: number): void {
    const top = Math.max(0, Math.min(this.#first + lines, this.#last));
    this.#top = this.#follows && top === this.#last ? Number.POSITIVE_INFINITY : top;
  }
}
