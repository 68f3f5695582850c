// What a killed Pi left: runs that never ended, and changes that are still in a worktree.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { SessionManager } from "@mariozechner/pi-coding-agent";
import type { Message } from "../host/host.ts";
import { GROUPS } from "../role/tools.ts";
import { messageOf } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import { hasEnded, nameFrom, type RunRecord, sum, type Usage } from "./record.ts";
import { endsWell, reportIn } from "./report.ts";
import type { RunStore } from "./store.ts";
import { finishWorktree, ignoredFiles } from "./worktree.ts";

export const messagesIn = (transcript: SessionManager, firstEntry = 0, endEntry?: number): Message[] =>
  transcript
    .getBranch()
    .slice(firstEntry, endEntry)
    .flatMap((entry) => (entry.type === "message" ? entry.message : []));

export const savedMessages = ({ transcript, firstEntry, endEntry }: RunRecord): Message[] =>
  transcript && existsSync(transcript) ? messagesIn(SessionManager.open(transcript), firstEntry, endEntry) : [];

/** Turns the changes in the run's worktree into a branch. If that fails, the worktree stays and a note says where. */
export async function keepChanges(record: RunRecord): Promise<void> {
  if (!record.worktree) return;
  try {
    const ignored = await ignoredFiles(record.worktree);
    record.branch = await finishWorktree(record.worktree, `${record.role}: ${oneLine(record.task, 60)}`);
    if (ignored.length) record.notes.push(`Not kept, because git ignores them: ${someOf(ignored)}`);
    const { origin = "", files = [] } = record.branch ?? {};
    const cwd = join(origin, relative(record.worktree.folder, record.worktree.cwd));
    record.files = files.map((file) => nameFrom(cwd, join(origin, file)));
    record.worktree = undefined;
  } catch (error) {
    record.notes.push(`Its changes are still in ${record.worktree?.folder}: ${messageOf(error)}`);
  }
}

/** A call that has no result may have run. */
function filesWrittenIn(messages: readonly Message[]): string[] {
  const failed = messages.flatMap((each) => (each.role === "toolResult" && each.isError ? each.toolCallId : []));
  const paths = messages
    .flatMap((each) => (each.role === "assistant" ? each.content : []))
    .flatMap((block) =>
      block.type === "toolCall" && GROUPS.write.includes(block.name) && !failed.includes(block.id)
        ? String(block.arguments.path)
        : [],
    );
  return [...new Set(paths)].sort();
}

/** Ends the records of runs that were left working, and gives those. */
export async function recover(store: RunStore, leftOver: readonly RunRecord[]): Promise<RunRecord[]> {
  const unfinished = leftOver.filter((record) => !hasEnded(record));
  for (const record of unfinished) {
    const messages = savedMessages(record);
    const answers = messages.filter((message) => message.role === "assistant");
    if (record.worktree) await keepChanges(record);
    else record.files = filesWrittenIn(messages);
    const isDone = endsWell(messages.at(-1));
    if (isDone) record.notes.push("Pi ended before this answer was handed over or reviewed.");
    Object.assign(record, {
      status: isDone ? "done" : "interrupted",
      reason: isDone ? undefined : "Pi ended while it was working",
      text: reportIn(messages),
      turns: answers.length,
      usage: answers.reduce<Usage | undefined>((total, { usage }) => sum(total, usage), undefined),
      endedAt: new Date().toISOString(),
    } satisfies Partial<RunRecord>);
    store.write(record);
  }
  return unfinished;
}
