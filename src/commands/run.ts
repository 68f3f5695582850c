// `run` and `handles`.

import { dispatch } from "../dispatch/dispatch.ts";
import { Handle } from "../dispatch/handles.ts";
import { findRequest } from "../dispatch/named.ts";
import { type Caller, checkReplay, prepareSubagent, recordFor } from "../dispatch/preparation.ts";
import { registerDispatch } from "../dispatch/register.ts";
import { tell } from "../host/host.ts";
import type { AgentOptions } from "../prepare/prepare.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { type Call, columns, parametersOf, type Report, UsageError } from "./command.ts";
import { grants } from "./inspect.ts";

export async function run({
  main: { conversation, steering },
  ctx,
  args: [role = "", task = ""],
  options: given,
}: Call): Promise<Report> {
  const { handle: name, "request-id": requestId } = given;
  const unanswered = { handle: name ?? null, replayed: false, text: "" };
  // The user names this role themselves, so the active one neither holds it down nor lends it a model.
  const caller: Caller = { conversation, ctx, ceilings: [], fallback: steering.save()?.own };
  const status = (text?: string) => ctx.hasUI && ctx.ui.setStatus("role-run", text);
  try {
    if (requestId !== undefined && name === undefined) throw new UsageError("--request-id needs --handle.");
    const options = { role, model: given.model, parameters: parametersOf(given) };
    if (given["dry-run"]) {
      const handle = name === undefined ? undefined : new Handle(conversation.host.workspace(ctx), name);
      const { replayed, text } = await rehearse(caller, options, task, handle, requestId);
      return { json: { ok: true, ...unanswered, replayed, text, error: null }, text };
    }
    const { text, replayed, notes } = await dispatch(caller, {
      options,
      task,
      handle: name === undefined ? undefined : { name, requestId },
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
}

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

export async function handles({ main, ctx, options: { forget } }: Call): Promise<Report> {
  const all = Handle.list(main.conversation.host.workspace(ctx));
  const label = ({ name, conversation }: Handle) => (conversation ? `${conversation}/${name}` : name);
  if (forget !== undefined) {
    const wanted = [forget, `${ctx.sessionManager.getSessionId()}/${forget}`].map((name) => name.toLowerCase());
    const [handle] = wanted.flatMap((name) => all.filter((other) => label(other).toLowerCase() === name));
    if (!handle) throw new UsageError(`there is no handle "${forget}" in this project.`);
    await handle.exclusively(async () => handle.forget());
    return { json: { ok: true, forgotten: label(handle) }, text: `Forgot "${label(handle)}".` };
  }
  const listed = all.map((handle) => {
    const read = attempt(() => handle.read());
    const record = read instanceof RoleError ? undefined : read;
    return {
      name: label(handle),
      role: record?.agent.role ?? null,
      usedAt: record?.usedAt ?? null,
      path: handle.path,
      problem: read instanceof RoleError ? read.message : null,
    };
  });
  const rows = listed.map(({ name, role, usedAt }) => [
    name,
    role ?? "(cannot be read)",
    usedAt?.slice(0, 16).replace("T", " ") ?? "",
  ]);
  return { json: { handles: listed }, text: columns(rows).join("\n") || "This project has no handles." };
}
