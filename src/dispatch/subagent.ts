// Runs one task in a child conversation that is held to a preparation.
import { type ExtensionAPI, SessionManager } from "@mariozechner/pi-coding-agent";
import { Conversation } from "../agent/conversation.ts";
import { guardTools } from "../agent/guard.ts";
import { registerLookups } from "../agent/register.ts";
import { type Child, childSettings, type Image, startChild } from "../host/child.ts";
import { BUILT_IN } from "../host/extensions.ts";
import { modelName } from "../host/host.ts";
import { narrowed, permits } from "../prepare/limits.ts";
import { ceilingLimits, type PreparedAgent } from "../prepare/prepare.ts";
import { pick, selectorsFor, selects } from "../role/selectors.ts";
import { GATEWAYS, ROLE_TOOLS } from "../role/tools.ts";
import { MAX, messageOf, RoleError } from "../util/errors.ts";
import { isRecord, oneLine } from "../util/text.ts";
import { type Caller, extensionsOf } from "./preparation.ts";

type Message = Child["session"]["messages"][number];
export type Usage = Extract<Message, { role: "assistant" }>["usage"];

export interface Task {
  text: string;
  images?: Image[];
  /** Asked about each answer; a remark sends the child back to work. */
  review?(answer: string): Promise<string | undefined>;
  onProgress?(activity: string): void;
  onUsage?(usage: Usage): void;
  /** Gives the child its own `delegate`. */
  equip(conversation: Conversation): void;
}

export async function runSubagent(
  caller: Caller,
  agent: PreparedAgent,
  task: Task,
  transcript = SessionManager.inMemory(caller.ctx.cwd),
): Promise<string> {
  const { conversation, ctx, signal } = caller;
  const { host } = conversation.root;
  if (conversation.depth >= MAX.subagentDepth) {
    throw new RoleError("LIMIT_EXCEEDED", `subagents go at most ${MAX.subagentDepth} deep. Do this task yourself.`);
  }
  const models = host.models(ctx);
  const model = models.find((candidate) => modelName(candidate) === agent.model) ?? ctx.model;
  if (!model || !models.length)
    throw new RoleError("UNKNOWN_MODEL", "no model is available. Log in to a provider with /login.");
  signal?.throwIfAborted();

  // A saved preparation knows nothing of today's ceiling, and tools may yet arrive that lie between the two.
  const limits = narrowed(agent.limits, ceilingLimits(caller.ceilings, agent));
  const inventory = conversation.root.toolbox.inventory();
  const given = new Set([...agent.tools.map(({ name }) => name), ...ROLE_TOOLS]);
  // Each MCP server would be started again, so that is left out for a role that cannot use one.
  const needsBuiltIns = inventory.some(
    ({ name, indirect }) => given.has(name) && (indirect || GATEWAYS.includes(name) || name.startsWith("mcp__")),
  );
  const withheld = inventory
    .map(({ name }) => name)
    .filter((name) => !given.has(name) && !(needsBuiltIns && GATEWAYS.includes(name)));
  const held: PreparedAgent = {
    ...agent,
    limits: withheld.some((name) => permits(limits, name, () => inventory))
      ? [...limits, selectorsFor(false, withheld, agent.role)]
      : limits,
    skillSelectors: selectorsFor(
      true,
      agent.skills.map(({ name }) => name),
      agent.role,
    ),
  };
  const skills = pick(held.skillSelectors, host.skills());
  const replaces = agent.systemPromptMode === "replace";

  const factory = (pi: ExtensionAPI): void => {
    const inner = new Conversation(pi, caller);
    guardTools(inner);
    registerLookups(inner);
    task.equip(inner);
    pi.on("session_start", () => {
      inner.toolbox.reset(
        inventory.filter(({ name, indirect }) => given.has(name) && !indirect).map(({ name }) => name),
      );
      inner.stand({ chosen: held, active: held }, replaces ? "" : agent.instructions);
    });
  };
  const child = await startChild(ctx, host.flags, {
    model,
    thinking: agent.thinking,
    extensions: (await extensionsOf(conversation))
      .filter(
        ({ names, path }) => selects(agent.extensionSelectors, ...names) && (needsBuiltIns || !BUILT_IN.has(path)),
      )
      .map(({ path }) => path),
    skills: host.skills().filter((skill) => skills.has(skill)),
    contextFiles: agent.contextFiles,
    systemPrompt: replaces ? agent.instructions : undefined,
    settings: childSettings(conversation.pi, ctx),
    transcript,
    factory,
  });
  try {
    return await converse(child, task, signal);
  } finally {
    await child.close();
  }
}

async function converse({ session, prompt }: Child, task: Task, signal: AbortSignal | undefined): Promise<string> {
  let last: Message | undefined;
  const abort = () => void session.abort();
  signal?.addEventListener("abort", abort);
  session.subscribe((event) => {
    if (event.type === "agent_start" && signal?.aborted) abort();
    if (event.type === "tool_execution_start") {
      const argument = Object.values(isRecord(event.args) ? event.args : {}).find((value) => typeof value === "string");
      task.onProgress?.(oneLine(`${event.toolName} ${argument ?? ""}`, 100));
    }
    if (event.type !== "message_end") return;
    if (event.message.role === "assistant") last = event.message;
    if ("usage" in event.message && event.message.usage) task.onUsage?.(event.message.usage);
  });
  try {
    for (let text = task.text; ; ) {
      last = undefined;
      signal?.throwIfAborted();
      await prompt(text, text === task.text ? task.images : undefined);
      const answer = answerIn(last);
      if (signal?.aborted || !answer) throw new Error(signal?.aborted ? "it was aborted" : causeOf(last));
      const remark = await task.review?.(answer);
      if (!remark) return answer;
      text = `The user sent your answer back with this remark:\n\n${remark}`;
    }
  } catch (cause) {
    throw new Error(`The subagent failed: ${messageOf(cause)}`, { cause });
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

const textOf = (message: Extract<Message, { role: "assistant" }>): string =>
  message.content
    .map((block) => (block.type === "text" ? block.text : ""))
    .join("")
    .trim();

/** The text of a message that ends a run well. */
export const answerIn = (message: Message | undefined): string =>
  message?.role === "assistant" && message.stopReason === "stop" ? textOf(message) : "";

function causeOf(message: Message | undefined): string {
  if (message?.role !== "assistant") return "an extension took the task, and the model was never asked";
  if (message.stopReason === "length")
    return `its answer hit the model's output limit. It had written:\n\n${textOf(message)}`;
  return message.errorMessage ?? "it ended without an answer";
}
