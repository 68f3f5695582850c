// The operator's gate: the user reads a subagent's report and diff, and accepts it, sends it back or rejects it.
import type { ExtensionUIContext } from "@mariozechner/pi-coding-agent";
import { type Passage, readableDiff } from "../ui/passages.ts";
import { ReviewScreen } from "../ui/review-screen.ts";
import { oneLine, printable } from "../util/text.ts";

const [ACCEPT, SEND_BACK, REJECT] = ["Accept", "Send back with a remark", "Reject"];
const CHOICES = [ACCEPT, SEND_BACK, REJECT];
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
  const choose = (work.hasTerminal ? onScreen : inDialog)(ui, work);
  while (!work.signal.aborted) {
    const choice = await choose();
    if (choice === ACCEPT) return { verdict: "accepted" };
    if (choice === REJECT) return { verdict: "rejected" };
    if (choice !== SEND_BACK) break;
    const remark = await ui.input("What should change?", undefined, { signal: work.signal });
    if (remark?.trim()) return { verdict: "sent back", remark };
  }
  return undefined;
}

const titleOf = ({ label }: Work): string => `Review the answer of ${oneLine(label, 80)}`;

function consequenceOf({ diff, isIsolated }: Work): string {
  if (!diff) return "";
  return isIsolated
    ? "Accepting applies its changes. Otherwise they stay on a branch."
    : "Its changes are in your files already, and rejecting does not undo them.";
}

function inDialog(ui: ExtensionUIContext, work: Work) {
  ui.notify([printable(work.report), readableDiff(work.diff)].filter(Boolean).join("\n\n"), "info");
  const title = [titleOf(work), consequenceOf(work)].filter(Boolean).join(". ");
  return () => ui.select(title, CHOICES, { signal: work.signal });
}

function onScreen(ui: ExtensionUIContext, work: Work) {
  const { report, diff, signal } = work;
  const passages: Passage[] = [{ kind: "answer", text: report }];
  if (diff) passages.push({ kind: "diff", text: diff });
  const title = titleOf(work) + (diff ? ", and the diff below it" : "");
  const shown = { title, consequence: consequenceOf(work), passages, choices: CHOICES };
  return async () => {
    const interrupts = ui.getEditorText() !== "";
    let leave = () => {};
    const choice = await ui.custom<string | undefined>(
      (tui, theme, keys, done) => {
        leave = () => done(undefined);
        signal.addEventListener("abort", leave);
        return new ReviewScreen({ ...shown, interrupts, tui, theme, keys, done });
      },
      { blocked: { kind: "question", message: title } },
    );
    signal.removeEventListener("abort", leave);
    return choice;
  };
}
