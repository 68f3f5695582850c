// Changes as lines to read.
import type { Theme } from "@mariozechner/pi-coding-agent";
import { structuredPatch } from "diff";

const PATIENCE_MS = 200;

export function diffLines(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { timeout: PATIENCE_MS });
  if (!patch) return after.split("\n").map((line) => `+${line}`);
  return patch.hunks.flatMap(({ newStart, lines }) => [
    `@@ line ${newStart}`,
    ...lines.filter((line) => line[0] !== "\\"),
  ]);
}

export const colourDiff = (lines: readonly string[], theme: Theme): string[] =>
  lines.map((line) =>
    theme.fg(line[0] === "+" ? "toolDiffAdded" : line[0] === "-" ? "toolDiffRemoved" : "toolDiffContext", line),
  );
