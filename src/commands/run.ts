// `run`: one task for a role, as a subagent.
import type { Workspace } from "../catalog/project.ts";
import { dispatch } from "../dispatch/dispatch.ts";
import { Handle } from "../dispatch/handles.ts";
import { findRequest } from "../dispatch/named.ts";
import { type Caller, checkReplay, prepareSubagent, recordFor } from "../dispatch/preparation.ts";
import { registerDispatch } from "../dispatch/register.ts";
import { tell } from "../host/host.ts";
import { mcpServersStarted } from "../host/mcp.ts";
import type { AgentOptions } from "../prepare/prepare.ts";
import { oneLine } from "../util/text.ts";
import { defineCommand, parametersOf, SET, UsageError } from "./command.ts";
import { listedHandle } from "./handles.ts";
import { readTask } from "./input.ts";
import { grants } from "./inspect.ts";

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
    "dry-run": { help: "Prepare only: call no model, save nothing" },
  },
  async run({ main: { conversation, steering }, ctx, args: [role = "", words = ""], options: given, input, signal }) {
    const { handle: name, "request-id": requestId } = given;
    const unanswered = { handle: name ?? null, replayed: false, text: "" };
    // The user names this role themselves, so the active one neither holds it down nor lends it a model.
    const caller: Caller = { conversation, ctx, ceilings: [], fallback: steering.save()?.own, signal };
    const status = (text?: string) => ctx.hasUI && ctx.ui.setStatus("role-run", text);
    try {
      if (requestId !== undefined && name === undefined) throw new UsageError("--request-id needs --handle.");
      const options = { role, model: given.model, parameters: parametersOf(given.set) };
      const handle = name === undefined ? undefined : handleNamed(conversation.host.workspace(ctx), name);
      const { task, images } = await readTask(words, input, ctx.cwd);
      await mcpServersStarted(conversation.pi);
      if (given["dry-run"]) {
        const { replayed, text } = await rehearse(caller, options, task, handle, requestId);
        return { json: { ok: true, ...unanswered, replayed, text, error: null }, text };
      }
      const { text, replayed, notes } = await dispatch(caller, {
        options,
        task,
        images,
        handle: handle && { name: handle.name, conversation: handle.conversation, requestId },
        equip: registerDispatch,
        onProgress: (activity) => status(oneLine(`running ${role}: ${activity}`, 60)),
      });
      if (!ctx.hasUI) for (const note of notes) tell(ctx, note);
      return {
        json: { ok: true, ...unanswered, replayed, text, error: null },
        text: [text, ...(ctx.hasUI ? notes : [])].join("\n\n"),
      };
    } catch (error) {
      throw Object.assign(error instanceof Error ? error : new Error(String(error)), { json: unanswered });
    } finally {
      status();
    }
  },
});

/** A conversation's handle is listed as `CONVERSATION/NAME`. It can be continued here, but only `delegate` starts one. */
const handleNamed = (workspace: Workspace, name: string): Handle =>
  name.includes("/") ? listedHandle(workspace, name) : new Handle(workspace, name);

/** Everything that a run does before it saves or sends anything. */
async function rehearse(
  caller: Caller,
  options: AgentOptions,
  task: string,
  handle?: Handle,
  requestId?: string,
): Promise<{ replayed: boolean; text: string }> {
  const { record, replayed = false } = handle ? await recordFor(caller, handle, options) : {};
  if (record && findRequest(record, requestId, task)?.text !== undefined)
    return { replayed, text: "Would give the saved answer, with no model call." };
  if (handle && record && replayed) await checkReplay(caller, handle, record);
  const agent = record?.agent ?? (await prepareSubagent(caller, options));
  const verb = replayed ? `continue "${handle?.name}" as` : "run";
  return {
    replayed,
    text: [`Would ${verb} ${agent.role} on ${agent.model ?? "no model"}.`, ...grants(agent).flat()].join("\n"),
  };
}
