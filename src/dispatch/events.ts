// The preparation that another extension asks for over `pi.events`.
import { setTimeout } from "node:timers/promises";
import type { Conversation } from "../agent/conversation.ts";
import type { AgentOptions, PreparedAgent } from "../prepare/prepare.ts";
import { RoleError } from "../util/errors.ts";
import { isRecord } from "../util/text.ts";
import { Handle } from "./handles.ts";
import { callerIn, checkReplay, prepareSubagent, recordFor } from "./preparation.ts";

const START_MS = 2000;

/** Until `started` there is no ceiling. The wait is bounded, since the caller may be what holds up the start. */
export async function prepareForEvent(
  conversation: Conversation,
  given: unknown,
  started: Promise<void>,
): Promise<PreparedAgent> {
  const patience = new AbortController();
  const isLate = await Promise.race([started, setTimeout(START_MS, true, patience)]).finally(() => patience.abort());
  if (isLate)
    throw new RoleError("NOT_ALLOWED", "pi-roles has not started yet. Do not wait for it in `session_start`.");

  const { handle: name, ...options } = (isRecord(given) ? given : {}) as Partial<AgentOptions> & { handle?: string };
  const caller = callerIn(conversation, conversation.ctx);
  const fromHandle = (handle: Handle) =>
    handle.exclusively(async () => {
      const { record, replayed } = await recordFor(caller, handle, options);
      if (replayed) await checkReplay(caller, handle, record);
      else handle.write(record);
      return record.agent;
    });
  const agent = await (name === undefined
    ? prepareSubagent(caller, { ...options, role: String(options.role ?? "") })
    : fromHandle(new Handle(conversation.host.workspace(caller.ctx), name)));
  // A copy, so that the caller cannot reach into the limits that we go on using.
  return JSON.parse(JSON.stringify(agent));
}
