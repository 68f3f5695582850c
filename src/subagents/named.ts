// A task for a named agent: its configuration is saved before it starts, and a request id makes it happen once.
import type { SessionManager } from "@mariozechner/pi-coding-agent";
import type { PreparedAgent } from "../prepare/agent.ts";
import { withAllowedAccess } from "../prepare/consent.ts";
import type { AgentOptions } from "../prepare/prepare.ts";
import type { Library } from "../session/library.ts";
import { RoleError } from "../util/errors.ts";
import { fingerprint } from "../util/text.ts";
import type { Handle, HandleRecord } from "./handles.ts";
import { type Caller, prepareSubagent } from "./preparation.ts";
import { hasReported, type RunRecord } from "./record.ts";
import { messagesIn } from "./recovery.ts";
import { refuseConflict, refuseIncompatible } from "./replay.ts";
import { endsWell, reportIn } from "./report.ts";
import type { Branch, Worktree } from "./worktree.ts";

interface Request {
  library: Library;
  caller: Caller;
  options: Partial<AgentOptions>;
  /** Its preparation, if the caller has made one already. */
  fresh?: PreparedAgent;
}

/** The handle is the caller's alone until it calls `release`. */
export interface HandleTask {
  name: string;
  key: string;
  agent: PreparedAgent;
  /** Whether the configuration came from the handle rather than from role files. */
  replayed: boolean;
  /** Present if this request has been answered before, with the id of the run that did. */
  answered?: { text: string; run?: string };
  prompt: string;
  transcript: SessionManager;
  branch?: Branch;
  /** So that the next task finds this one's branch, even if Pi is killed. */
  notePlan(worktree: Worktree): void;
  finish(run: RunRecord): void;
  release(): void;
}

/** The handle's record, if the call agrees with it, or else a new one that is not saved yet. */
export async function recordFor(
  handle: Handle,
  { library, caller, options, fresh }: Request,
): Promise<{ record: HandleRecord; replayed: boolean }> {
  const saved = handle.read();
  if (saved) {
    refuseConflict(handle, saved, options);
    return { record: saved, replayed: true };
  }
  const { role } = options;
  if (!role) throw new RoleError("UNKNOWN_ROLE", `the handle "${handle.name}" is new, so it needs a role.`);
  const agent = fresh ?? (await prepareSubagent(library, caller, { ...options, role }));
  return {
    record: { options: { ...options, role }, agent, usedAt: new Date().toISOString(), requests: [] },
    replayed: false,
  };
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

export async function beginTask(
  handle: Handle,
  job: Request & { task: string; requestId?: string; runId: string },
): Promise<HandleTask> {
  const { library, caller, task, requestId } = job;
  const release = await handle.take();
  try {
    const { record, replayed } = await recordFor(handle, job);
    const earlier = findRequest(record, requestId, task);
    const transcript = handle.openTranscript(record, caller.place.cwd);
    const hasBegun = recoverAnswer(record, transcript);
    const savedAnswer = earlier?.text;
    if (replayed && savedAnswer === undefined) await refuseIncompatible(handle, record.agent, library, caller.ceilings);
    // A record that has no access written down for its `allowedRoles` gets today's.
    if (record.agent.allowedRoles && !record.agent.allowedAccess)
      record.agent = withAllowedAccess(record.agent, library.context());

    const request: typeof earlier =
      earlier ?? (requestId === undefined ? undefined : { id: requestId, task: fingerprint(task) });
    if (request && !earlier) record.requests.push(request);
    if (request && savedAnswer === undefined) request.run = job.runId;
    if (savedAnswer === undefined) record.running = request && { id: request.id, from: transcript.getBranch().length };
    const save = (more?: Partial<HandleRecord>) =>
      handle.write({ ...record, ...more, usedAt: new Date().toISOString() });
    save();
    return {
      name: handle.name,
      key: handle.path,
      agent: record.agent,
      replayed,
      answered: savedAnswer === undefined ? undefined : { text: savedAnswer, run: request?.run },
      prompt:
        earlier && hasBegun
          ? `You were interrupted during this task. Finish it, without repeating what is done:\n\n${task}`
          : task,
      transcript,
      branch: record.branch,
      notePlan: ({ branch: name, base, origin, repository }) =>
        save({ branch: { name, base, origin, repository, diffstat: "", files: [] } }),
      finish(run) {
        if (request && run.status === "done") Object.assign(request, { text: run.text });
        save({
          answered: record.answered || hasReported(run),
          running: undefined,
          branch: run.branch ?? record.branch,
        });
      },
      release,
    };
  } catch (error) {
    release();
    throw error;
  }
}

/** A process can die between the child's answer and the record of it. Says whether the conversation has begun. */
function recoverAnswer(record: HandleRecord, transcript: SessionManager): boolean {
  const request = record.requests.find(({ id }) => id === record.running?.id);
  const messages = messagesIn(transcript, record.running?.from);
  if (request && endsWell(messages.at(-1))) request.text = reportIn(messages) || undefined;
  record.running = undefined;
  return messagesIn(transcript).some(({ role }) => role === "user");
}
