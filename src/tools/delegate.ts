// `delegate`: starts a subagent, waits for it or leaves it in the background, and steers or stops one that is there.
import { defineTool, type SessionEntry } from "@mariozechner/pi-coding-agent";
import { type Static, Type } from "@sinclair/typebox";
import type { Library } from "../session/library.ts";
import { resultsIn } from "../subagents/left-over.ts";
import type { Mailbox } from "../subagents/mailbox.ts";
import type { Caller } from "../subagents/preparation.ts";
import { hasReported, labelOf, newHandleNote, type RunRecord, type Usage } from "../subagents/record.ts";
import { aboveCeiling, refuseConflict } from "../subagents/replay.ts";
import { type RunDetails, resultText, summaryOf } from "../subagents/result.ts";
import type { Run } from "../subagents/run.ts";
import type { Runs } from "../subagents/runs.ts";
import { delegateRenderers } from "../subagents/views.ts";
import { RoleError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import { type Answer, answer, explainToModel } from "./answer.ts";
import { withoutNulls } from "./arguments.ts";

const parameters = Type.Object({
  role: Type.Optional(Type.String()),
  task: Type.Optional(Type.String()),
  handle: Type.Optional(Type.String()),
  model: Type.Optional(Type.String()),
  gate: Type.Optional(Type.String({ description: "operator: user reviews" })),
  background: Type.Optional(Type.Boolean()),
  stop: Type.Optional(Type.Boolean()),
});
type Input = Static<typeof parameters>;
type Result = Answer<Partial<RunDetails> & { steered?: true }> & { usage?: Usage };

export interface Uses {
  library: Library;
  runs: Runs;
  mailbox: Mailbox;
  caller(): Caller;
}

interface Call {
  /** The id of the conversation that makes it. */
  owner: string;
  entries(): SessionEntry[];
  signal?: AbortSignal;
  onUpdate?(progress: Answer): void;
  /** Lets the next call for the same handle go ahead. */
  onStarted(): void;
}

export function delegateTool(uses: Uses, roles = "") {
  // Calls in one message run side by side. A second one for a handle must find the run that the first has started.
  const starts = new Map<string, Promise<void>>();
  return defineTool({
    name: "delegate",
    description: `Run a role as a subagent that sees only the task. Reuse a handle (any name) to continue, steer or stop one. A background result arrives by itself${roles}`,
    parameters,
    prepareArguments: withoutNulls<Input>,
    ...delegateRenderers,
    async execute(_id, input, signal, onUpdate, ctx): Promise<Result> {
      const handle = input.handle?.toLowerCase();
      const earlier = starts.get(handle ?? "");
      let onStarted = () => {};
      const started = new Promise<void>((resolve) => {
        onStarted = resolve;
      });
      if (handle) starts.set(handle, started);
      await earlier;
      const { sessionManager } = ctx;
      const call = {
        owner: sessionManager.getSessionId(),
        entries: () => sessionManager.getBranch(),
        signal,
        onUpdate,
        onStarted,
      };
      const { result, failed } = await delegate(uses, input, call)
        .catch((error) => ({
          result: answer(explainToModel(error), oneLine(explainToModel(error), 400)),
          failed: true,
        }))
        .finally(onStarted);
      return failed ? uses.library.inventory.host.failure(result) : result;
    },
  });
}

async function delegate(uses: Uses, input: Input, call: Call): Promise<{ result: Result; failed?: boolean }> {
  const { runs, mailbox, library } = uses;
  const { role, task = "", handle, model, gate, background, stop } = input;
  const caller = uses.caller();
  const running = handle ? mailbox.running(handle) : undefined;
  if (stop) {
    if (!running)
      throw new Error(
        `No subagent is running under the handle "${handle ?? ""}". Running: ${someOf(mailbox.handles())}.`,
      );
    mailbox.answeredByTool(running);
    return { result: resultOf(await running.stop("you stopped it"), runs, call) };
  }
  if (!task.trim()) throw new Error("`task` is empty. Say what the subagent is to do.");
  if (running) return { result: steer(running, input, caller, uses) };
  if (!role && !handle) throw new Error("`role` is missing. list_roles shows the roles.");

  const canWait = library.inventory.host.runsInBackground;
  const starting = runs.start({
    caller,
    options: { role: role || undefined, model: model || undefined },
    task,
    handle: handle ? { name: handle, owner: ownerOf(handle, call) } : undefined,
    gate: asksForGate(gate),
    background: canWait ? { wanted: background, owner: call.owner } : undefined,
    signal: call.signal,
  });
  // It may wait for an earlier task of the same handle.
  const { run, replayed } = await (handle ? runs.slots.without(caller.run, starting) : starting);
  const { record } = run;
  if (record.background) mailbox.expect(run, { wakes: true });
  call.onStarted();
  if (record.background) {
    const state = replayed
      ? `Continuing "${record.handle}"`
      : `Started ${record.role} with the new handle "${record.handle}"`;
    return {
      result: answer(
        `${state} in the background. Its result will arrive as a message; do not poll.`,
        `${state} in the background`,
      ),
    };
  }

  if (handle && !replayed) record.notes.push(newHandleNote(record));
  if (!canWait && (background ?? run.agent.background))
    record.notes.push("Background runs need current Pi, so this one was waited for.");
  const unsubscribe = showProgress(run, call.onUpdate);
  await runs.slots.without(caller.run, run.result).finally(unsubscribe);
  mailbox.answeredByTool(run);
  return { result: resultOf(record, runs, call), failed: !hasReported(record) };
}

function asksForGate(gate = ""): boolean {
  const word = gate.trim().toLowerCase();
  if (["operator", "true"].includes(word)) return true;
  if (["", "none", "false", "no", "off", "null"].includes(word)) return false;
  throw new Error(`\`gate\` cannot be "${oneLine(gate, 40)}". Give "operator" for the user's review, or leave it out.`);
}

/** A handle is the conversation's, unless its last result here is from one of the project's, which the user ran. */
function ownerOf(handle: string, { owner, entries }: Call): string | undefined {
  const last = resultsIn(entries()).findLast((record) => record.handle === handle.toLowerCase());
  return last && !last.handleOwner ? undefined : owner;
}

function steer(run: Run, input: Input, caller: Caller, { library, runs }: Uses): Answer<{ steered: true }> {
  const { role, task = "", handle: name = "", model, gate } = input;
  const isGated = asksForGate(gate);
  const label = labelOf(run.record);
  if (role && !run.agent.names.some((name) => name.toLowerCase() === role.toLowerCase()))
    throw new RoleError(
      "HANDLE_CONFLICT",
      `that handle is running as ${label}. Leave out \`role\` to steer it, or use a new handle.`,
    );
  const handle = runs.handles.get(name, run.record.handleOwner);
  const saved = model && handle.read();
  if (saved) refuseConflict(handle, saved, { model });
  // It keeps the tools that it started with, which a narrower role must not be able to borrow.
  const above = aboveCeiling(run.agent, library, caller.ceilings);
  if (above.length)
    throw new RoleError(
      "NOT_ALLOWED",
      `${label} has ${someOf(above)}, which is above your ceiling now. You can only stop it.`,
    );
  if (!run.steer(task))
    throw new Error(`${label} has finished its work. Its result is on its way; send this task after that.`);
  run.isGated ||= isGated;
  const sent = answer(`Sent to ${label}, which is still running.`);
  return { ...sent, details: { ...sent.details, steered: true } };
}

function showProgress(run: Run, onUpdate: Call["onUpdate"]): () => void {
  let shown = "";
  const show = () => {
    const tokens = run.record.usage?.totalTokens;
    const summary = `… ${run.status === "asking" ? "waiting for you" : run.activity}${tokens ? ` · ${tokens} tokens` : ""}`;
    if (summary !== shown) onUpdate?.(answer(run.activity, summary));
    shown = summary;
  };
  show();
  return run.subscribe(show);
}

function resultOf(record: RunRecord, { history }: Runs, { owner }: Call): Result {
  const text = resultText(record, history, owner);
  const details = { summary: oneLine(text, 160), version: 1 as const, runs: [summaryOf(record)] };
  return { ...answer(text), details, usage: record.usage };
}
