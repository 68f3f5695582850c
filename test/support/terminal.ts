// A Pi in a real terminal, which tmux provides: type into it, and read the screen.
import { execFile, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { ROOT } from "../../scripts/hosts.js";
import { CLI } from "./pi.ts";

export const needsTmux = { skip: spawnSync("tmux", ["-V"]).status !== 0 && "needs tmux" };

const READY = `${ROOT}/test/support/extensions/ready.ts`;
const PATIENCE = 30_000;

/** Opens `pi` (from `startPi`) with a tmux server of its own, which ends with the test. */
export async function openTerminal(pi, { args = [], width = 100, height = 40, env = {} } = {}) {
  // A socket's path must be short, so it is not in Pi's scratch home.
  const folder = mkdtempSync(join(tmpdir(), "tmux-"));
  const options = { cwd: pi.cwd, env: { ...pi.env, LANG: "C.UTF-8", ...env } };
  const tmux = async (...words) =>
    (await promisify(execFile)("tmux", ["-u", "-f", "/dev/null", "-S", `${folder}/socket`, ...words], options)).stdout;
  pi.beforeEnd(async () => {
    await tmux("kill-server").catch(() => {});
    rmSync(folder, { recursive: true, force: true });
  });

  const terminal = {
    /** The screen between two frames, with its colours as escape codes if asked. */
    async capture({ colours = false } = {}) {
      for (const end = Date.now() + PATIENCE; ; await setTimeout(5)) {
        const output = await tmux("display", "-p", "#{pane_title}", ";", "capture-pane", colours ? "-pe" : "-p");
        const [, title, screen] = /^(.*)\n([\s\S]*)/.exec(output);
        if (title !== "drawing") return screen;
        if (Date.now() > end) throw new Error(`Pi never finished this screen:\n${screen}`);
      }
    },
    type: (text) => tmux("send-keys", "-l", "--", text),
    /** Keys by tmux's names: `Enter`, `Escape`, `Down`, `Tab`, `C-o`. */
    press: (...keys) => tmux("send-keys", ...keys),
    resize: (columns, rows = height) => tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`),
    /** Gives the screen once it has the text, matches the pattern or passes the function. */
    async waitFor(wanted) {
      const passes = (screen) =>
        typeof wanted === "function" ? wanted(screen) : (wanted.test?.(screen) ?? screen.includes(wanted));
      for (const end = Date.now() + PATIENCE; ; await setTimeout(25)) {
        const screen = await terminal.capture();
        if (passes(screen)) return screen;
        if (Date.now() > end) throw new Error(`The screen never showed ${wanted}:\n${screen}`);
      }
    },
    /** Types a line and sends it. */
    async enter(line) {
      await terminal.type(line);
      await terminal.waitFor(line);
      await terminal.press("Enter");
    },
  };

  const command = [process.execPath, CLI, "-e", READY, ...args];
  // The pane outlives Pi, so that a failure shows its last words.
  const keep = ["set-option", "-g", "remain-on-exit", "on", ";"];
  await tmux(...keep, "new-session", "-d", "-x", `${width}`, "-y", `${height}`, ...command);
  await terminal.waitFor("Ready for keys");
  return terminal;
}

/** The names under `[Extensions]` on Pi's start screen. */
export async function extensionsShown(terminal) {
  const list = /\[Extensions\]\n(.+)/;
  return list
    .exec(await terminal.waitFor(list))[1]
    .trim()
    .split(", ");
}
