// Shows the runs that are working: above the editor, over RPC, or on a shell's stderr.
import type { ExtensionUIContext } from "@mariozechner/pi-coding-agent";
import type { TUI } from "@mariozechner/pi-tui";
import type { Inventory } from "../host/inventory.ts";
import type { Dialogs } from "../ui/dialogs.ts";
import { type RunLine, widgetLines } from "../ui/run-lines.ts";
import type { Runs } from "./runs.ts";
import { linesOf } from "./views.ts";

const WIDGET = "pi-roles:runs";
const DRAW_EVERY_MS = 200;
const MOST_LINES = 8;
/** An RPC client does not tell its width, and may add a margin. */
const RPC_WIDTH = 78;

/**
 * Calls `draw` a few times a second while any run works, however often they change, and at once with no lines when
 * the last has ended. Between runs it has no timer. Gives the function that ends this.
 */
export function watchRuns(runs: Runs, draw: (lines: RunLine[]) => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  const drawLive = () => draw(linesOf(runs.live()));
  const rest = () => {
    if (!timer) return;
    clearInterval(timer);
    timer = undefined;
    draw([]);
  };
  const unsubscribe = runs.subscribe(() => {
    if (!runs.live().length) return rest();
    if (timer) return;
    timer = setInterval(drawLive, DRAW_EVERY_MS).unref();
    drawLive();
  });
  return () => {
    unsubscribe();
    rest();
  };
}

export function showWidget({ runs, inventory, dialogs }: { runs: Runs; inventory: Inventory; dialogs: Dialogs }) {
  const { ui, hasUI } = inventory.ctx();
  if (!hasUI) return () => {};
  return watchRuns(runs, inventory.hasTerminal ? inTerminal(ui, dialogs) : overRpc(ui));
}

function inTerminal(ui: ExtensionUIContext, dialogs: Dialogs): (lines: RunLine[]) => void {
  let current: RunLine[] = [];
  let screen: TUI | undefined;
  /** Pi asks for it at every key, and it changes only at a tick. */
  let drawn: { key: string; lines: string[] } | undefined;
  return (lines) => {
    current = lines;
    drawn = undefined;
    if (!lines.length) {
      screen = undefined;
      return ui.setWidget(WIDGET, undefined);
    }
    if (screen) return screen.requestRender();
    ui.setWidget(WIDGET, (tui, theme) => {
      screen = tui;
      return {
        invalidate() {
          drawn = undefined;
        },
        render(width) {
          // A dialog needs the room, so beside one there is at most the run that is asking.
          const asking = Number(current.some(({ look }) => look === "asking"));
          const most = dialogs.isOpen ? asking : Math.min(MOST_LINES, Math.floor(tui.terminal.rows / 3));
          const key = `${width} ${most}`;
          if (drawn?.key !== key)
            drawn = { key, lines: widgetLines(current, width - 2, most, theme).map((line) => ` ${line}`) };
          return drawn.lines;
        },
      };
    });
  };
}

function overRpc(ui: ExtensionUIContext): (lines: RunLine[]) => void {
  let sent: string | undefined;
  return (lines) => {
    const text = lines.length ? widgetLines(lines, RPC_WIDTH, MOST_LINES).join("\n") : undefined;
    if (text !== sent) ui.setWidget(WIDGET, text?.split("\n"));
    sent = text;
  };
}
