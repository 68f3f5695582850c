// `run`: a role as a subagent. In Pi it works in the background and its answer joins the conversation.
import { tell } from "../host/output.ts";
import type { Library } from "../session/library.ts";
import type { Handle, Handles } from "../subagents/handles.ts";
import { findRequest, recordFor } from "../subagents/named.ts";
import { type Caller, prepareSubagent } from "../subagents/preparation.ts";
import { failureOf, hasEnded, hasReported, newHandleNote, notesOf, type RunRecord } from "../subagents/record.ts";
import { refuseIncompatible } from "../subagents/replay.ts";
import { resultText } from "../subagents/result.ts";
import type { Job } from "../subagents/runs.ts";
import { UsageError } from "../util/errors.ts";
import { defineCommand, parametersOf, SET } from "./command.ts";
import { listedHandle } from "./handles.ts";
import { readTask } from "./input.ts";
import { grants } from "./inspect.ts";
import { showProgress } from "./runs-progress.ts";

export const run = defineCommand({
  name: "run",
  takes: "ROLE TASK…",
  takesInput: true,
  does: "Run a role as a subagent and print its answer",
  options: {
    handle: { value: "NAME", help: "Continue, or start, this named agent" },
    "request-id": { value: "ID", help: "With a handle: do this task only once" },
    set: SET,
    model: { value: "MODEL", help: "In place of the role's model" },
    "max-turns": { value: "N", help: "After this many requests it must report" },
    timeout: { value: "SECONDS", help: "Stop it after this long" },
    "dry-run": { help: "Prepare only: call no model, save nothing" },
  },
  async run({ main, library, inventory, runs, mailbox, ctx, args: [role = "", words = ""], options, input, signal }) {
    const { handle: name, "request-id": requestId } = options;
    const unanswered = { handle: name ?? null, replayed: false, text: "" };
    try {
      if (requestId !== undefined && name === undefined) throw new UsageError("--request-id needs --handle.");
      const handle =
        name === undefined ? undefined : handleNamed(runs.handles, name, ctx.sessionManager.getSessionId());
      const inBackground = ctx.hasUI && inventory.host.runsInBackground;
      const job: Job = {
        // The user names this role themselves, so the active one neither holds it down nor lends it a model.
        caller: { ceilings: [], model: main.model.save()?.own ?? {}, place: library.place() },
        options: { role, model: options.model, parameters: parametersOf(options.set) },
        ...(await readTask(words, input, ctx.cwd)),
        handle: handle && { name: handle.name, owner: handle.owner, requestId },
        budget: {
          maxTurns: amount("max-turns", options["max-turns"], true),
          timeout: amount("timeout", options.timeout, false),
        },
        background: inBackground ? { wanted: true, owner: ctx.sessionManager.getSessionId() } : undefined,
        signal,
      };
      await inventory.serversStarted();
      if (options["dry-run"]) {
        const { replayed, text } = await rehearse(library, job, role, handle);
        return { json: { ok: true, ...unanswered, replayed, text, error: null }, text };
      }

      runs.notePrompt();
      const { run: started, replayed } = await runs.start(job);
      if (inBackground) {
        const { record } = started;
        // A saved answer has been paid for already.
        if (hasEnded(record)) mailbox.post({ ...record, usage: undefined }, { wakes: false });
        else mailbox.expect(started, { wakes: false });
        const state = replayed
          ? `Continuing "${record.handle}"`
          : `Started ${record.role} with the new handle "${record.handle}"`;
        const text = `${state}. Its answer will join the conversation; /roles runs shows it at work.`;
        return { json: { ok: true, ...unanswered, handle: started.record.handle, replayed, error: null }, text };
      }
      if (handle && !replayed) started.record.notes.push(newHandleNote(started.record));
      // The terminal of 0.73.1 drops what is typed while a command runs, so waiting here would leave no way to stop it.
      if (inventory.hasTerminal) {
        void started.result.then((record) => {
          tell(ctx, resultText(record, runs.history), hasReported(record) ? "info" : "error");
          runs.history.delivered(record.id);
        });
        const text = `Started ${started.record.role}. Its answer will be shown here, but joins the conversation only on current Pi.`;
        return { json: { ok: true, ...unanswered, replayed, error: null }, text };
      }
      const eraseProgress = ctx.hasUI ? undefined : showProgress(runs);
      const record = await started.result.finally(eraseProgress);
      runs.history.delivered(record.id);
      const json = { ...unanswered, replayed, ...factsOf(record) };
      Object.assign(unanswered, json);
      const notes = notesOf(record);
      if (!ctx.hasUI) for (const note of notes) tell(ctx, note);
      if (!hasReported(record))
        throw new Error(
          [failureOf(record), record.text && `It had written:\n\n${record.text}`].filter(Boolean).join("\n\n"),
        );
      const isDone = record.status === "done";
      const error = isDone
        ? null
        : { code: record.status === "limit" ? "LIMIT_EXCEEDED" : "FAILED", message: record.reason };
      return {
        json: { ok: isDone, ...json, error },
        text: [record.text, ...(ctx.hasUI ? notes : [])].join("\n\n"),
        failed: !isDone,
      };
    } catch (error) {
      throw Object.assign(error instanceof Error ? error : new Error(String(error)), { json: unanswered });
    }
  },
});

/** The project's handle, or else this conversation's. Another's is listed as `CONVERSATION/NAME`. A new one is the project's. */
function handleNamed(handles: Handles, name: string, conversation: string): Handle {
  if (name.includes("/")) return listedHandle(handles, name);
  const ofProject = handles.get(name);
  return [ofProject, handles.get(name, conversation)].find((handle) => handle.read()) ?? ofProject;
}

export const factsOf = ({ text, model, turns, usage, files, refused, branch, transcript }: RunRecord) => ({
  text,
  model: model ?? null,
  turns,
  usage: usage ?? null,
  files,
  refused,
  branch: branch?.name ?? null,
  transcript: transcript ?? null,
});

function amount(option: string, written: string | undefined, isWhole: boolean): number | undefined {
  if (written === undefined) return undefined;
  if ((isWhole ? /^\d+$/ : /^\d*\.?\d+$/).test(written) && Number(written) > 0) return Number(written);
  throw new UsageError(`--${option} takes a ${isWhole ? "whole " : ""}number above 0.`);
}

/** Everything that a run does before it saves or sends anything. */
async function rehearse(
  library: Library,
  job: Job,
  role: string,
  handle?: Handle,
): Promise<{ replayed: boolean; text: string }> {
  const caller: Caller = job.caller;
  const { record, replayed = false } = handle ? await recordFor(handle, { library, caller, options: job.options }) : {};
  if (record && findRequest(record, job.handle?.requestId, job.task)?.text !== undefined)
    return { replayed, text: "Would give the saved answer, with no model call." };
  if (handle && record && replayed) await refuseIncompatible(handle, record.agent, library, caller.ceilings);
  const agent = record?.agent ?? (await prepareSubagent(library, caller, { ...job.options, role }));
  const verb = replayed ? `continue "${handle?.name}" as` : "run";
  return {
    replayed,
    text: [`Would ${verb} ${agent.role} on ${agent.model ?? "no model"}.`, ...grants(agent).flat()].join("\n"),
  };
}
