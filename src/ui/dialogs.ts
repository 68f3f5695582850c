// The one queue of dialogs. The main agent, its subagents and their extensions all ask on the user's own screen, and
// one question must be answered before the next is shown.
import type { ExtensionContext, ExtensionUIContext } from "@mariozechner/pi-coding-agent";
import pLimit from "p-limit";
import { printable } from "../util/text.ts";

/** A dialog does not scroll. */
const DIALOG_LINES = 16;

export class Dialogs {
  readonly #ctx: () => ExtensionContext;
  readonly #queue = pLimit(1);

  constructor(ctx: () => ExtensionContext) {
    this.#ctx = ctx;
  }

  get hasUI(): boolean {
    return this.#ctx().hasUI;
  }

  get isOpen(): boolean {
    return this.#queue.activeCount > 0;
  }

  get hasWaiting(): boolean {
    return this.#queue.pendingCount > 0;
  }

  /** Gives the screen to `dialog` in its turn. One whose asker has been stopped gives nothing, without waiting. */
  show<T>(signal: AbortSignal | undefined, dialog: (ui: ExtensionUIContext) => Promise<T>): Promise<T | undefined> {
    if (!this.hasUI || signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve, reject) => {
      const giveUp = () => resolve(undefined);
      signal?.addEventListener("abort", giveUp, { once: true });
      this.#queue(() => (signal?.aborted ? undefined : dialog(this.#ctx().ui)))
        .then(resolve, reject)
        .finally(() => signal?.removeEventListener("abort", giveUp));
    });
  }

  /** The UI for a subagent's extensions. Their questions and notices reach the user; the rest is the main agent's. */
  forChild(silent: ExtensionUIContext, asker: Asker): ExtensionUIContext {
    const named = (text: string) => `${asker.label}: ${text}`;
    const ask = <T>(
      own: AbortSignal | undefined,
      dialog: (ui: ExtensionUIContext, signal: AbortSignal) => Promise<T>,
    ) => {
      const signal = own ? AbortSignal.any([own, asker.signal]) : asker.signal;
      return asker.whileAsking(this.show(signal, (ui) => dialog(ui, signal)));
    };
    return {
      ...silent,
      select: (title, choices, options) =>
        ask(options?.signal, (ui, signal) => ui.select(named(title), choices, { ...options, signal })),
      confirm: async (title, message, options) =>
        (await ask(options?.signal, (ui, signal) => ui.confirm(named(title), message, { ...options, signal }))) ??
        false,
      input: (title, placeholder, options) =>
        ask(options?.signal, (ui, signal) => ui.input(named(title), placeholder, { ...options, signal })),
      editor: (title, text) => ask(undefined, (ui) => ui.editor(named(title), text)),
      custom: (factory, options) => ask(undefined, (ui) => ui.custom(factory, options)) as Promise<never>,
      // Many extensions greet each conversation that they start in.
      notify: (message, level = "info") => void (level !== "info" && this.#ctx().ui.notify(named(message), level)),
    };
  }
}

/** A subagent, as its questions need to know it. */
export interface Asker {
  label: string;
  signal: AbortSignal;
  whileAsking<T>(answer: Promise<T>): Promise<T>;
}

/** `lines` for a dialog, or else a pointer to them: what is too long is put above it, where the screen scrolls. */
export function fitInDialog(ui: ExtensionUIContext, lines: string[], what: string): string[] {
  const rows = lines.reduce((sum, line) => sum + Math.ceil((line.length || 1) / (process.stdout.columns || 80)), 0);
  if (rows <= DIALOG_LINES) return lines;
  ui.notify(printable(lines.join("\n")), "info");
  return [`${what} is above (${lines.length} lines).`];
}
