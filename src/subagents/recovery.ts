// What a killed Pi left: runs that never ended, and changes that are still in a worktree.
import { existsSync } from "node:fs";
import { SessionManager } from "@mariozechner/pi-coding-agent";
import type { Message } from "../host/host.ts";
import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { hasEnded, type RunRecord } from "./record.ts";
import { endsWell, reportIn } from "./report.ts";
import type { RunStore } from "./store.ts";
import { finishWorktree } from "./worktree.ts";

export const messagesIn = (transcript: SessionManager, firstEntry = 0): Message[] =>
  transcript
    .getBranch()
    .slice(firstEntry)
    .flatMap((entry) => (entry.type === "message" ? entry.message : []));

export const savedMessages = ({ transcript, firstEntry }: RunRecord): Message[] =>
  transcript && existsSync(transcript) ? messagesIn(SessionManager.open(transcript), firstEntry) : [];

/** Turns the changes in the run's worktree into a branch. If that fails, the worktree stays and a note says where. */
export async function keepChanges(record: RunRecord): Promise<void> {
  if (!record.worktree) return;
  try {
    record.branch = await finishWorktree(record.worktree, `${record.role}: ${oneLine(record.task, 60)}`);
    record.files = record.branch?.files ?? [];
    record.worktree = undefined;
  } catch (error) {
    record.notes.push(`Its changes are still in ${record.worktree?.folder}: ${messageOf(error)}`);
  }
}

/** Ends the records of runs that were left working, and gives those. */
export async function recover(store: RunStore, leftOver: readonly RunRecord[]): Promise<RunRecord[]> {
  const unfinished = leftOver.filter((record) => !hasEnded(record));
  for (const record of unfinished) {
    const messages = savedMessages(record);
    await keepChanges(record);
    const isDone = endsWell(messages.at(-1));
    if (isDone) record.notes.push("Pi ended before this answer was handed over or reviewed.");
    Object.assign(record, {
      status: isDone ? "done" : "interrupted",
      reason: isDone ? undefined : "Pi ended while it was working",
      text: reportIn(messages),
      endedAt: new Date().toISOString(),
    } satisfies Partial<RunRecord>);
    store.write(record);
  }
  return unfinished;
}
