// The preparation that another extension asks for over `pi.events`.
import { setTimeout } from "node:timers/promises";
import type { PreparedAgent } from "../prepare/agent.ts";
import type { AgentOptions } from "../prepare/prepare.ts";
import type { Library } from "../session/library.ts";
import type { Handles } from "../subagents/handles.ts";
import { recordFor } from "../subagents/named.ts";
import { type Caller, prepareSubagent } from "../subagents/preparation.ts";
import { refuseIncompatible } from "../subagents/replay.ts";
import { RoleError } from "../util/errors.ts";
import { isRecord } from "../util/text.ts";

export const PREPARE_EVENT = "pi-roles:prepare:v1";
const START_MS = 2000;

interface Uses {
  library: Library;
  handles: Handles;
  /** Until this resolves there is no ceiling. */
  started: Promise<void>;
  caller(): Caller;
}

/** Another extension emits `{options}`, and finds a promise of the preparation in `result`. */
export function servePreparation(uses: Uses, data: unknown): void {
  const request = data as { options?: unknown; result?: Promise<unknown> };
  request.result = prepare(uses, request.options);
  // A caller that ignores a failure must not take Pi down with it.
  request.result.catch(() => {});
}

async function prepare({ library, handles, started, caller: callerNow }: Uses, given: unknown): Promise<PreparedAgent> {
  // The wait is bounded, since the caller may be what holds up the start.
  const patience = new AbortController();
  const isLate = await Promise.race([started, setTimeout(START_MS, true, patience)]).finally(() => patience.abort());
  if (isLate)
    throw new RoleError("NOT_ALLOWED", "pi-roles has not started yet. Do not wait for it in `session_start`.");

  const { handle: name, ...options } = (isRecord(given) ? given : {}) as Partial<AgentOptions> & { handle?: string };
  const caller = callerNow();
  const handle = name === undefined ? undefined : handles.get(name);
  const agent = await (handle
    ? handle.exclusively(async () => {
        const { record, replayed } = await recordFor(handle, { library, caller, options });
        if (replayed) await refuseIncompatible(handle, record.agent, library, caller.ceilings);
        else handle.write(record);
        return record.agent;
      })
    : prepareSubagent(library, caller, { ...options, role: String(options.role ?? "") }));
  // A copy, so that the caller cannot reach into the limits that we go on using.
  return JSON.parse(JSON.stringify(agent));
}
