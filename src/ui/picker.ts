// The role picker in the terminal: a filter, a list and a preview.
import type { Theme } from "@mariozechner/pi-coding-agent";
import {
  type Component,
  type Focusable,
  Input,
  type KeybindingsManager,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@mariozechner/pi-tui";
import { cached } from "../util/memo.ts";
import { oneLine } from "../util/text.ts";

export interface Choice {
  name: string;
  description: string;
  label(): string;
  /** Name and description in lower case, for the filter. */
  words: string;
}

/** A heading, and the text beside it. */
export type Preview = [string, string][];

const ROWS = 9;
const SIDE_BY_SIDE = 120;

interface PickerOptions {
  choices: Choice[];
  active: string;
  preview(choice: Choice): Preview;
  theme: Theme;
  keys: KeybindingsManager;
  done(name: string | undefined): void;
}

export class Picker implements Component, Focusable {
  readonly #options: PickerOptions;
  readonly #input = new Input();
  readonly #previews = new Map<Choice, Preview>();
  #shown: Choice[];
  #cursor: number;

  constructor(options: PickerOptions) {
    this.#options = options;
    this.#shown = options.choices;
    this.#cursor = Math.max(
      0,
      options.choices.findIndex(({ name }) => name === options.active && name !== "off"),
    );
  }

  // Passed on so that an input method's window opens at the filter's cursor.
  get focused(): boolean {
    return this.#input.focused;
  }

  set focused(focused: boolean) {
    this.#input.focused = focused;
  }

  invalidate(): void {}

  handleInput(data: string): void {
    const { keys, done } = this.#options;
    const count = this.#shown.length || 1;
    if (keys.matches(data, "tui.select.cancel")) done(undefined);
    else if (keys.matches(data, "tui.select.confirm")) this.#shown.length && done(this.#shown[this.#cursor]?.name);
    else if (keys.matches(data, "tui.select.up")) this.#cursor = (this.#cursor + count - 1) % count;
    else if (keys.matches(data, "tui.select.down")) this.#cursor = (this.#cursor + 1) % count;
    else if (keys.matches(data, "tui.select.pageUp")) this.#cursor = Math.max(0, this.#cursor - ROWS);
    else if (keys.matches(data, "tui.select.pageDown")) this.#cursor = Math.min(count - 1, this.#cursor + ROWS);
    else {
      const before = this.#input.getValue();
      this.#input.handleInput(data);
      if (this.#input.getValue() !== before) this.#filter(this.#input.getValue().trim().toLowerCase());
    }
  }

  /** Roles with every typed word: the exact name first, then names that start with it or hold it. */
  #filter(typed: string): void {
    const words = typed.split(/\s+/);
    const joined = words.join("-");
    const ranks: Choice[][] = [[], [], [], []];
    for (const choice of this.#options.choices) {
      if (!words.every((word) => choice.words.includes(word))) continue;
      const name = choice.name.toLowerCase().replaceAll(" ", "-");
      ranks[name === joined ? 0 : name.startsWith(joined) ? 1 : name.includes(joined) ? 2 : 3]?.push(choice);
    }
    this.#shown = ranks.flat();
    this.#cursor = 0;
  }

  render(width: number): string[] {
    const { theme, choices } = this.#options;
    const rule = theme.fg("border", "─".repeat(width));
    const half = Math.floor(width / 2);
    const list = this.#list(width < SIDE_BY_SIDE ? width : half);
    const body =
      width < SIDE_BY_SIDE
        ? [...list, "", ...this.#preview(width, 7)]
        : this.#preview(width - half - 2, ROWS).map(
            (line, row) => `${pad(list[row] ?? "", half)} ${theme.fg("borderMuted", "│")}${line}`,
          );
    const title = ` ${theme.bold("Role")}  ${theme.fg("dim", `${this.#shown.length} of ${choices.length} · type to filter · ↑↓ move · enter choose · esc cancel`)}`;
    return [rule, title, ...this.#input.render(width), ...body, rule].map((line) => truncateToWidth(line, width, "…"));
  }

  /** Always the same number of lines, so that the screen does not jump while the user types. */
  #list(width: number): string[] {
    const { theme, active, choices } = this.#options;
    const first = Math.max(0, Math.min(this.#cursor - Math.floor(ROWS / 2), this.#shown.length - ROWS));
    const visible = this.#shown.slice(first, first + ROWS);
    const nameWidth = Math.min(
      Math.floor(width / 2),
      Math.max(16, ...visible.map(({ label }) => visibleWidth(label()) + 2)),
    );
    const lines = visible.map(({ name, label, description }, row) => {
      const here = first + row === this.#cursor;
      const named = pad(`${here ? theme.bold(label()) : label()}${name === active ? " ✓" : ""}`, nameWidth);
      return `${here ? theme.fg("accent", "→") : " "} ${named} ${theme.fg(here ? "text" : "muted", oneLine(description))}`;
    });
    if (!lines.length) lines.push(theme.fg("muted", "  No role matches."));
    return Array.from({ length: Math.min(ROWS, choices.length) }, (_, row) => lines[row] ?? "");
  }

  #preview(width: number, height: number): string[] {
    const { theme, preview } = this.#options;
    const choice = this.#shown[this.#cursor];
    const rows = choice ? cached(this.#previews, choice, () => preview(choice)) : [];
    const filled = rows.filter(([, text]) => text);
    let spare = height - filled.length;
    const lines = filled.flatMap(([heading, text]) => {
      const wrapped = wrapTextWithAnsi(oneLine(text, 400), Math.max(10, width - 9));
      const kept = wrapped.splice(0, spare + 1);
      spare -= kept.length - 1;
      if (wrapped.length) kept.push(`${kept.pop()} ${wrapped.join(" ")}`);
      return kept.map(
        (line, index) => ` ${theme.fg(heading === "error" ? "error" : "dim", (index ? "" : heading).padEnd(7))}${line}`,
      );
    });
    return Array.from({ length: height }, (_, row) => lines[row] ?? "");
  }
}

export function pad(text: string, width: number): string {
  const cut = truncateToWidth(text, width, "…");
  return cut + " ".repeat(Math.max(0, width - visibleWidth(cut)));
}
