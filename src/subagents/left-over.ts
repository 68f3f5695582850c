// At start-up: what earlier Pis left of their runs goes to the user, and to this conversation if it is the parent.
import type { ExtensionContext, SessionEntry } from "@mariozechner/pi-coding-agent";
import { tell } from "../host/output.ts";
import { isRecord, someOf } from "../util/text.ts";
import type { History } from "./history.ts";
import type { Mailbox } from "./mailbox.ts";
import { labelOf, type RunRecord } from "./record.ts";

export async function takeUpLeftOver(history: History, mailbox: Mailbox, ctx: ExtensionContext): Promise<void> {
  const { recovered, undelivered } = await history.leftOver();
  if (!undelivered.length) return;
  if (recovered.length) {
    const runs = recovered.map(
      (record) => `${labelOf(record)}${record.branch ? ` on the branch ${record.branch.name}` : ""}`,
    );
    tell(
      ctx,
      `Pi ended while subagents were working. Their work is kept, and \`runs\` shows it: ${someOf(runs, 8)}`,
      "warning",
    );
  }
  const delivered = deliveredIn(ctx.sessionManager.getEntries());
  for (const record of undelivered) {
    const isOurs = record.conversation === ctx.sessionManager.getSessionId();
    // A subagent's own children have no parent left to go to.
    if (record.parent || delivered.has(record.id)) history.delivered(record.id);
    else if (isOurs) mailbox.post(record, { wakes: false });
  }
  mailbox.flush();
}

/** The runs whose results a message or a tool's result holds, the oldest first. */
export function resultsIn(entries: readonly SessionEntry[]): RunRecord[] {
  return entries.flatMap((entry) => {
    const holder = entry.type === "message" ? entry.message : entry;
    const details = "details" in holder && holder.details;
    return isRecord(details) && Array.isArray(details.runs) ? details.runs.filter(Boolean) : [];
  });
}

export const deliveredIn = (entries: readonly SessionEntry[]): Set<string> =>
  new Set(resultsIn(entries).map(({ id }) => id));
