// From a key to the screen update that shows it, while subagents stream their answers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { inBackground, script, until } from "../test/support/children.ts";
import { CLI } from "../test/support/pi.ts";
import { words } from "./input.js";
import { cleanUp, expect, median, percentile, scratchPi, table, timed } from "./measure.js";

const PIECES_A_SECOND = 50;
const KEYS = 200;

export async function typing() {
  if (process.platform !== "linux") return console.log("\nTyping was not run: it needs util-linux's `script`.");
  const rows = [];
  for (const [where, children, keysFirst] of [
    ["The editor", 0, []],
    ["The editor", 8, []],
    ["Steering, below a growing transcript", 8, ["/roles runs child-0", "\r", "s"]],
  ]) {
    const times = await measure(children, keysFirst);
    rows.push([where, children, median(times), percentile(times, 0.95), Math.max(...times)]);
    await cleanUp();
  }
  table(
    `Typing, ms a key, each child streaming ${PIECES_A_SECOND} pieces a second`,
    ["Where", "Children", "Median", "95th percentile", "Slowest"],
    rows,
  );
}

async function measure(children, keysFirst) {
  const pi = await scratchPi();
  let streaming = 0;
  async function* stream() {
    streaming++;
    try {
      for (let piece = 1; ; piece++)
        yield await setTimeout(1000 / PIECES_A_SECOND, words(1) + (piece % 60 ? " " : "\n\n"));
    } finally {
      streaming--;
    }
  }
  const runs = Array.from({ length: children }, (_, index) => ["reviewer", `child-${index}`, "Write"]);
  const main = script(pi, { Write: runs.map(() => ({ stream: stream() })) });
  if (children) main.push(inBackground(...runs));

  // util-linux's `script` provides a real terminal.
  const command = `stty cols 120 rows 40; exec "${process.execPath}" "${CLI}" Begin`;
  const terminal = spawn("script", ["-qfc", command, "/dev/null"], {
    cwd: pi.cwd,
    env: { ...pi.env, TERM: "xterm-256color" },
  });
  let screen = "";
  terminal.stdout.setEncoding("utf8").on("data", (chunk) => {
    screen += chunk;
  });
  try {
    await until(() => screen.includes("That is all.") && streaming === children);
    for (const keys of keysFirst) await setTimeout(500).then(() => terminal.stdin.write(keys));
    await setTimeout(1000);
    expect(!keysFirst.length || screen.includes("Steer reviewer"), "the transcript did not open");

    const times = [];
    for (let count = 0; count < KEYS; count++) {
      // No child writes this character, so a longer row of them is the key's own echo.
      const typed = "#".repeat((count % 50) + 1);
      if (typed.length === 1) await setTimeout(50, terminal.stdin.write("\x15"));
      screen = "";
      const shown = async () => {
        terminal.stdin.write("#");
        while (!screen.includes(typed)) await once(terminal.stdout, "data", { signal: AbortSignal.timeout(10_000) });
      };
      times.push(await timed(shown));
      await setTimeout(50);
    }
    expect(streaming === children, "a child stopped streaming");
    return times;
  } finally {
    terminal.kill();
    await once(terminal, "exit");
  }
}
