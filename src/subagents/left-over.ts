// At start-up: what earlier Pis left of their runs goes to the user, and to this conversation if it is the parent.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { tell } from "../host/output.ts";
import { someOf } from "../util/text.ts";
import type { History } from "./history.ts";
import { deliveredIn, type Mailbox } from "./mailbox.ts";
import { labelOf } from "./record.ts";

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
