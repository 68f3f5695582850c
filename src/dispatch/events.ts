// `pi-roles:prepare:v1`: another extension emits `{options}`, and finds a promise of the preparation in `result`.

import type { Conversation } from "../agent/conversation.ts";
import { listen } from "../host/host.ts";
import type { AgentOptions, PreparedAgent } from "../prepare/prepare.ts";
import { RoleError } from "../role/errors.ts";
import { lazily } from "../role/lazy.ts";
import { isRecord } from "../role/text.ts";

export function servePreparations(conversation: Conversation): void {
  // Until our own `session_start` has run there is no ceiling. Waiting for it would hang a caller in an earlier one.
  let isStarted = false;
  conversation.pi.on("session_start", () => {
    isStarted = true;
  });

  const prepare = async (given: unknown): Promise<PreparedAgent> => {
    const { handle: name, ...options } = (isRecord(given) ? given : {}) as Partial<AgentOptions> & { handle?: string };
    const { callerIn, checkReplay, prepareSubagent, recordFor } = await lazily(() => import("./preparation.ts"));
    if (!isStarted)
      throw new RoleError(
        "NOT_ALLOWED",
        "pi-roles has not started yet. Ask from a command, a tool, or an event after `session_start`.",
      );
    const caller = callerIn(conversation, conversation.ctx);
    if (name === undefined) return prepareSubagent(caller, { ...options, role: String(options.role ?? "") });

    const handle = new (await lazily(() => import("./handles.ts"))).Handle(
      conversation.host.workspace(caller.ctx),
      name,
    );
    return handle.exclusively(async () => {
      const { record, replayed } = await recordFor(caller, handle, options);
      if (replayed) await checkReplay(caller, handle, record);
      else handle.write(record);
      return record.agent;
    });
  };

  listen(conversation.pi, "pi-roles:prepare:v1", (request) => {
    if (!isRecord(request)) return;
    // A copy, so that the caller cannot reach into the limits that we go on using.
    const result = prepare(request.options).then((agent) => JSON.parse(JSON.stringify(agent)));
    // A caller that ignores a failure must not take Pi down with it.
    result.catch(() => {});
    request.result = result;
  });
}
