// The operator's gate: the user reads a subagent's report and diff, and accepts it, sends it back or rejects it.
import type { ExtensionUIContext } from "@mariozechner/pi-coding-agent";
import { colourDiff } from "../ui/diff.ts";
import { oneLine, printable } from "../util/text.ts";

const [ACCEPT, SEND_BACK, REJECT] = ["Accept", "Send back with a remark", "Reject"];
export const UNREVIEWED = "Unreviewed: the user has not accepted this answer.";

export type Review = { verdict: "accepted" | "rejected" } | { verdict: "sent back"; remark: string };

interface Work {
  label: string;
  report: string;
  diff: string;
  isIsolated: boolean;
  hasTerminal: boolean;
  signal: AbortSignal;
}

/** Gives nothing if the user leaves the question. */
export async function askOperator(ui: ExtensionUIContext, work: Work): Promise<Review | undefined> {
  const { label, report, diff, isIsolated, hasTerminal, signal } = work;
  const lines = printable(diff).split("\n");
  const shown = diff ? `\n\n${(hasTerminal ? colourDiff(lines, ui.theme) : lines).join("\n")}` : "";
  // The dialog does not scroll, so these go above it.
  ui.notify(printable(report) + shown, "info");
  const title = `Review the answer of ${oneLine(label, 80)}${isIsolated && diff ? ". Accepting applies its changes" : ""}`;
  for (;;) {
    const choice = await ui.select(title, [ACCEPT, SEND_BACK, REJECT], { signal });
    if (choice !== SEND_BACK) return choice ? { verdict: choice === ACCEPT ? "accepted" : "rejected" } : undefined;
    const remark = await ui.input("What should change?", undefined, { signal });
    if (remark?.trim()) return { verdict: "sent back", remark };
  }
}
