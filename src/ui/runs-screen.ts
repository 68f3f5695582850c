// `/roles runs` in the terminal: the list of runs, and one run's transcript or diff.
// It keeps no timer: it asks for its data whenever it is drawn, and the widget has Pi draw while any run works.
import { keyText } from "@mariozechner/pi-coding-agent";
import {
  type Component,
  type Focusable,
  Input,
  matchesKey,
  type TuiMouseEvent,
  truncateToWidth,
  wrapTextWithAnsi,
} from "@mariozechner/pi-tui";
import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { bodyHeight, type Display, Pager, rule } from "./pager.ts";
import { type Passage, Passages } from "./passages.ts";
import { type RunLine, runLines, tally } from "./run-lines.ts";
import { factsLine, headline, type RunResult } from "./run-result.ts";

export type Action = "diff" | "steer" | "stop" | "apply";

/** The runs, by id. Each action gives a sentence about what it did, or throws one. */
export interface RunSource {
  lines(): RunLine[];
  result(id: string): RunResult;
  actions(id: string): Action[];
  transcript(id: string): Passage[];
  diff(id: string): Promise<string>;
  steer(id: string, text: string): string;
  stop(id: string): Promise<string>;
  apply(id: string): Promise<string>;
}

interface RunsOptions extends Display {
  source: RunSource;
  /** The run to open at once. */
  opened?: string;
  /** Questions wait while this screen is open, so that no key meant for it answers one. */
  isQuestionWaiting(): boolean;
  onBlur(): void;
  done(): void;
}

const KEYS = { diff: "d", steer: "s", stop: "x", apply: "a" } as const;
const FRAME_ROWS = 6;

export class RunsScreen implements Component, Focusable {
  readonly capturesViewportInput = true;
  readonly #options: RunsOptions;
  readonly #passages: Passages;
  readonly #input = new Input();
  #id: string;
  /** What is open above the list, the topmost last. */
  readonly #pages: { pager: Pager; diff?: string }[] = [];
  #question?: Exclude<Action, "diff">;
  #notice?: { text: string; colour: "success" | "error" | "muted" };

  constructor(options: RunsOptions) {
    this.#options = options;
    this.#passages = new Passages(options.theme);
    this.#id = options.opened ?? options.source.lines()[0]?.id ?? "";
    if (options.opened) this.#openTranscript();
  }

  get focused(): boolean {
    return this.#input.focused;
  }

  set focused(focused: boolean) {
    this.#input.focused = focused;
    if (!focused) this.#options.onBlur();
  }

  invalidate(): void {
    this.#passages.invalidate();
  }

  handleMouse(event: TuiMouseEvent) {
    return this.#pages.at(-1)?.pager.handleMouse(event);
  }

  handleInput(data: string): void {
    const { keys, source, done } = this.#options;
    const page = this.#pages.at(-1);
    const action = this.#actions().find((each) => matchesKey(data, KEYS[each]));
    this.#notice = undefined;
    if (this.#question) this.#answer(data);
    else if (keys.matches(data, "tui.select.cancel")) this.#pages.pop() ?? done();
    else if (action === "diff") void this.#attempt("Reading the diff…", () => this.#openDiff(source, this.#id));
    else if (action) this.#question = action;
    else if (keys.matches(data, "app.tools.expand")) this.#passages.toggleWhole();
    else if (page) page.pager.handleInput(data, keys);
    else if (keys.matches(data, "tui.select.confirm")) this.#openTranscript();
    else this.#move(data);
  }

  #actions(): Action[] {
    const showsDiff = this.#pages.at(-1)?.diff !== undefined;
    return this.#options.source.actions(this.#id).filter((action) => action !== "diff" || !showsDiff);
  }

  #move(data: string): void {
    const { keys, source, tui } = this.#options;
    const runs = source.lines();
    const page = bodyHeight(tui, FRAME_ROWS);
    let at = runs.findIndex(({ id }) => id === this.#id);
    if (keys.matches(data, "tui.select.up")) at = (at + runs.length - 1) % runs.length;
    else if (keys.matches(data, "tui.select.down")) at = (at + 1) % runs.length;
    else if (keys.matches(data, "tui.select.pageUp")) at = Math.max(0, at - page);
    else if (keys.matches(data, "tui.select.pageDown")) at = Math.min(runs.length - 1, at + page);
    this.#id = runs[at]?.id ?? this.#id;
  }

  #openTranscript(): void {
    this.#pages.push({ pager: new Pager({ follows: true }) });
  }

  async #openDiff(source: RunSource, id: string): Promise<string | undefined> {
    const diff = await source.diff(id);
    if (!diff) return "It has changed no file.";
    // The user may have moved on, or pressed the key twice, while git was reading.
    if (id === this.#id && this.#actions().includes("diff"))
      this.#pages.push({ pager: new Pager({ follows: false }), diff });
    return undefined;
  }

  #answer(data: string): void {
    const { keys, source } = this.#options;
    const [question, id, text] = [this.#question, this.#id, this.#input.getValue()];
    const isConfirmed = keys.matches(data, "tui.select.confirm");
    if (question === "steer" && !isConfirmed && !keys.matches(data, "tui.select.cancel")) {
      this.#input.handleInput(data);
      return;
    }
    this.#question = undefined;
    if (!isConfirmed) return;
    if (question === "stop") void this.#attempt("Stopping…", () => source.stop(id));
    else if (question === "apply") void this.#attempt("Applying…", () => source.apply(id));
    else if (text.trim()) {
      void this.#attempt("Sending…", async () => {
        const sent = source.steer(id, text);
        // What could not be sent stays, for another run.
        this.#input.setValue("");
        return sent;
      });
    }
  }

  async #attempt(meanwhile: string, job: () => Promise<string | undefined>): Promise<void> {
    this.#notice = { text: meanwhile, colour: "muted" };
    try {
      const text = await job();
      this.#notice = text ? { text, colour: "success" } : undefined;
    } catch (error) {
      this.#notice = { text: messageOf(error), colour: "error" };
    }
    this.#options.tui.requestRender();
  }

  render(width: number): string[] {
    const { tui, theme } = this.#options;
    const inner = Math.max(1, width - 2);
    const page = this.#pages.at(-1);
    const bottom = this.#bottom(inner);
    const height = bodyHeight(tui, FRAME_ROWS + bottom.length - 1);
    const { heading, body, position } = page ? this.#page(page, inner, height) : this.#list(inner, height);
    const inset = (line: string) => truncateToWidth(` ${line}`, width, "…");
    return [
      rule(theme, width),
      ...[...heading, ...body].map(inset),
      rule(theme, width, position),
      ...bottom.map(inset),
      rule(theme, width),
    ];
  }

  #list(width: number, height: number) {
    const { theme, source } = this.#options;
    const runs = source.lines();
    const at = runs.findIndex(({ id }) => id === this.#id);
    const first = Math.max(0, Math.min(at - Math.floor(height / 2), runs.length - height));
    const body = runLines(runs.slice(first, first + height), width - 2, theme).map(
      (line, row) => `${first + row === at ? theme.fg("accent", "→") : " "} ${line}`,
    );
    return {
      heading: [`${theme.bold("Runs")}  ${theme.fg("muted", tally(runs))}`, theme.fg("dim", runs[at]?.task ?? "")],
      body,
      position: runs.length > height ? `${at + 1} of ${runs.length}` : "",
    };
  }

  #page({ pager, diff }: { pager: Pager; diff?: string }, width: number, height: number) {
    const { theme, source } = this.#options;
    const run = source.result(this.#id);
    const passages: Passage[] = diff === undefined ? source.transcript(this.#id) : [{ kind: "diff", text: diff }];
    const body = pager.window(this.#passages.lines(passages, width), height);
    const heading = [headline(run, theme), theme.fg("dim", `${factsLine(run)} · ${run.id}`)];
    return { heading, body, position: pager.position };
  }

  #bottom(width: number): string[] {
    const { theme, source, isQuestionWaiting } = this.#options;
    const hints = (...all: string[]) => wrapTextWithAnsi(theme.fg("dim", all.join(" · ")), width);
    if (this.#question) {
      const { label } = source.result(this.#id);
      if (this.#question === "steer")
        return [...hints(`Steer ${label}`, "enter send", "esc cancel"), ...this.#input.render(width)];
      const question = this.#question === "stop" ? `Stop ${label}?` : `Apply the changes of ${label} to your files?`;
      return [theme.fg("warning", question), ...hints(`enter ${this.#question}`, "esc cancel")];
    }
    const page = this.#pages.at(-1);
    const { text = "", colour = "muted" } = this.#notice ?? {};
    return [
      ...(text ? wrapTextWithAnsi(theme.fg(colour, oneLine(text, 400)), width) : []),
      ...(isQuestionWaiting()
        ? [theme.fg("warning", "A question is waiting for you. Close this screen to see it.")]
        : []),
      ...hints(
        ...(page ? ["↑↓ scroll"] : ["↑↓ move", "enter read"]),
        ...(page && page.diff === undefined ? [`${keyText("app.tools.expand")} expand`] : []),
        ...this.#actions().map((action) => `${KEYS[action]} ${action}`),
        page ? "esc back" : "esc close",
      ),
    ];
  }
}
