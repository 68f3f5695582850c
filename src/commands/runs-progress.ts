// While `pi-roles run` waits: one line on stderr that rewrites itself, if a person is there to see it.
import type { Runs } from "../subagents/runs.ts";
import { watchRuns } from "../subagents/widget.ts";
import { runLines } from "../ui/run-lines.ts";

const ERASE_LINE = "\r\x1b[K";

/** Gives the function that erases it for good. */
export function showProgress(runs: Runs): () => void {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === "dumb") return () => {};
  let shown = "";
  return watchRuns(runs, (lines) => {
    // A line that wrapped could not be erased.
    const [line = ""] = runLines(lines.slice(0, 1), (stderr.columns || 80) - 1);
    if (line !== shown) stderr.write(ERASE_LINE + line);
    shown = line;
  });
}
