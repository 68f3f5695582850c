// A bare `/roles runs`: a screen in the terminal, and over RPC the same choices as dialogs.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { tell } from "../host/output.ts";
import type { Dialogs } from "../ui/dialogs.ts";
import { plainText, readableDiff } from "../ui/passages.ts";
import { factsLine } from "../ui/run-result.ts";
import { type Action, type RunSource, RunsScreen } from "../ui/runs-screen.ts";
import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

const READ = "Read the transcript";
const CHOICES: Record<Action, string> = {
  diff: "See the diff",
  steer: "Steer",
  stop: "Stop",
  apply: "Apply its branch",
};

export function openScreen(dialogs: Dialogs, source: RunSource, opened?: string): Promise<unknown> {
  const isQuestionWaiting = () => dialogs.hasWaiting;
  // On 0.73.1 another extension's dialog replaces the screen without closing it, which would hold up our questions.
  return dialogs.show(
    undefined,
    (ui) =>
      new Promise<void>((onBlur, reject) => {
        ui.custom<void>(
          (tui, theme, keys, done) =>
            new RunsScreen({ tui, theme, keys, done, source, opened, isQuestionWaiting, onBlur }),
        ).then(onBlur, reject);
      }),
  );
}

export function describeRun(source: RunSource, id: string): string {
  const run = source.result(id);
  return `${run.label} ${run.state} · ${factsLine(run)} · ${id}\n\n${plainText(source.transcript(id))}`;
}

export const describeDiff = (diff: string): string => readableDiff(diff) || "It has changed no file.";

/** Each dialog takes its own turn, so a subagent's question waits for one at most. Cancelling goes back. */
export async function browseByDialogs(ctx: ExtensionContext, dialogs: Dialogs, source: RunSource): Promise<void> {
  const select = (title: string, choices: string[]) => dialogs.show(undefined, (ui) => ui.select(title, choices));
  const carryOut = async (id: string, choice: string): Promise<string | undefined> => {
    if (choice === READ) return describeRun(source, id);
    if (choice === CHOICES.diff) return describeDiff(await source.diff(id));
    if (choice === CHOICES.stop) return source.stop(id);
    if (choice === CHOICES.apply) return source.apply(id);
    if (choice !== CHOICES.steer) return undefined;
    const text = await dialogs.show(undefined, (ui) => ui.input(`Steer ${source.result(id).label}`));
    return text?.trim() ? source.steer(id, text) : undefined;
  };

  for (;;) {
    const runs = source.lines();
    const rows = runs.map(
      ({ id, depth, label, state, task }) => `${"  ".repeat(depth)}${label} · ${state} · ${oneLine(task, 60)} · ${id}`,
    );
    const id = runs[rows.indexOf((await select("Runs", rows)) ?? "")]?.id;
    if (!id) return;
    for (;;) {
      const run = source.result(id);
      const choices = [READ, ...source.actions(id).map((action) => CHOICES[action])];
      const choice = await select(`${run.label} ${run.state} · ${factsLine(run)}`, choices);
      if (!choice) break;
      await carryOut(id, choice).then(
        (text) => text && tell(ctx, text),
        (error) => tell(ctx, messageOf(error), "error"),
      );
    }
  }
}
