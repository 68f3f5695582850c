// The gate in the terminal: a report and its diff, which scroll, above the user's choices.
import { type Component, matchesKey, type TuiMouseEvent, truncateToWidth } from "@mariozechner/pi-tui";
import { bodyHeight, type Display, Pager, rule } from "./pager.ts";
import { type Passage, Passages } from "./passages.ts";

interface ReviewOptions extends Display {
  title: string;
  /** What the choices will do to the changes. */
  consequence: string;
  passages: Passage[];
  choices: string[];
  /** It came up while the user was typing, so the next Enter was meant for something else. */
  interrupts: boolean;
  done(choice: string | undefined): void;
}

const FRAME_ROWS = 7;

export class ReviewScreen implements Component {
  readonly capturesViewportInput = true;
  readonly #options: ReviewOptions;
  readonly #pager = new Pager({ follows: false });
  readonly #passages: Passages;
  #cursor: number;

  constructor(options: ReviewOptions) {
    this.#options = options;
    this.#passages = new Passages(options.theme);
    this.#cursor = options.interrupts ? -1 : 0;
  }

  invalidate(): void {
    this.#passages.invalidate();
  }

  handleMouse(event: TuiMouseEvent) {
    return this.#pager.handleMouse(event);
  }

  handleInput(data: string): void {
    const { keys, choices, done } = this.#options;
    const choice = choices[this.#cursor];
    // Up and down choose too, as in every dialog of Pi's. If they scrolled, "down, down, enter" would accept.
    const isNext = matchesKey(data, "right") || matchesKey(data, "tab") || keys.matches(data, "tui.select.down");
    const isPrevious = matchesKey(data, "left") || keys.matches(data, "tui.select.up");
    if (keys.matches(data, "tui.select.cancel")) done(undefined);
    else if (keys.matches(data, "tui.select.confirm") && choice) done(choice);
    else if (isNext) this.#cursor = (this.#cursor + 1) % choices.length;
    else if (isPrevious) this.#cursor = (this.#cursor > 0 ? this.#cursor : choices.length) - 1;
    else this.#pager.handleInput(data, keys);
  }

  render(width: number): string[] {
    const { tui, theme, title, consequence, passages, choices } = this.#options;
    const lines = this.#passages.lines(passages, Math.max(1, width - 2));
    const body = this.#pager.window(lines, Math.min(lines.length, bodyHeight(tui, FRAME_ROWS)));
    const { position } = this.#pager;
    const buttons = choices.map((choice, at) =>
      at === this.#cursor ? theme.fg("accent", theme.bold(`→ ${choice}`)) : `  ${choice}`,
    );
    const hints = ["←→ choose", "enter confirm", position && "pgup pgdn scroll", "esc leave it unreviewed"];
    const inset = (line: string) => truncateToWidth(` ${line}`, width, "…");
    return [
      rule(theme, width),
      inset(theme.bold(title)),
      inset(theme.fg("muted", consequence)),
      ...body.map(inset),
      rule(theme, width, position),
      inset(buttons.join("   ")),
      inset(theme.fg("dim", hints.filter(Boolean).join(" · "))),
      rule(theme, width),
    ];
  }
}
