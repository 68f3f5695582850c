// A task for a named agent: its configuration is saved before it starts, and a request id makes it happen once.
import { SessionManager } from "@mariozechner/pi-coding-agent";
import type { AgentOptions, PreparedAgent } from "../prepare/prepare.ts";
import { RoleError } from "../util/errors.ts";
import { fingerprint } from "../util/text.ts";
import { Handle, type HandleRecord } from "./handles.ts";
import { type Caller, checkReplay, recordFor } from "./preparation.ts";
import { answerIn } from "./subagent.ts";

export interface NamedJob {
  name: string;
  conversation?: string;
  options: AgentOptions;
  task: string;
  requestId?: string;
  run(agent: PreparedAgent, text: string, transcript: SessionManager): Promise<string>;
}

export interface Outcome {
  agent: PreparedAgent;
  text: string;
  /** Whether the configuration came from the handle rather than from role files. */
  replayed: boolean;
}

/** What the record knows of a request id. The same id with another task is a mistake. */
export function findRequest(
  record: HandleRecord,
  id: string | undefined,
  task: string,
): HandleRecord["requests"][number] | undefined {
  const request = record.requests.find((known) => known.id === id);
  if (request && request.task !== fingerprint(task)) {
    throw new RoleError("HANDLE_CONFLICT", `the request id "${id}" was used for another task. Give this one a new id.`);
  }
  return request;
}

export function runNamed(
  caller: Caller,
  { name, conversation, options, task, requestId, run }: NamedJob,
): Promise<Outcome> {
  const handle = new Handle(caller.conversation.root.host.workspace(caller.ctx), name, conversation);
  return handle.exclusively(async () => {
    const { record, replayed } = await recordFor(caller, handle, options);
    const { agent } = record;
    const earlier = findRequest(record, requestId, task);
    if (earlier?.text !== undefined) return { agent, text: earlier.text, replayed };

    const transcript = SessionManager.open(handle.transcript(record), undefined, caller.ctx.cwd);
    const begun = recover(record, transcript);
    if (earlier?.text !== undefined) {
      handle.write(record);
      return { agent, text: earlier.text, replayed };
    }
    if (replayed) await checkReplay(caller, handle, record);

    const request = earlier ?? (requestId === undefined ? undefined : { id: requestId, task: fingerprint(task) });
    if (request && !earlier) record.requests.push(request);
    record.running = request && { id: request.id, from: transcript.getBranch().length };
    handle.write({ ...record, usedAt: new Date().toISOString() });

    const resumes = earlier && begun;
    const text = await run(
      agent,
      resumes ? `You were interrupted during this task. Finish it, without repeating what is done:\n\n${task}` : task,
      transcript,
    );
    if (request) Object.assign(request, { text });
    handle.write({ ...record, usedAt: new Date().toISOString(), answered: true, running: undefined });
    return { agent, text, replayed };
  });
}

/** A process can die between the child's answer and the record of it. Says whether the conversation has begun. */
function recover(record: HandleRecord, transcript: SessionManager): boolean {
  const messagesFrom = (index: number) =>
    transcript
      .getBranch()
      .slice(index)
      .flatMap((entry) => (entry.type === "message" ? entry.message : []));
  const request = record.requests.find(({ id }) => id === record.running?.id);
  const text = request && answerIn(messagesFrom(record.running?.from ?? 0).at(-1));
  if (text) Object.assign(request, { text });
  record.running = undefined;
  return messagesFrom(0).some(({ role }) => role === "user");
}
