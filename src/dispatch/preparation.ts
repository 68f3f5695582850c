// Preparing a role as a subagent, afresh or from a handle. Every way of dispatching starts here.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { Conversation } from "../agent/conversation.ts";
import { type Extension, otherExtensions } from "../host/extensions.ts";
import { modelName } from "../host/host.ts";
import type { Ceiling } from "../prepare/limits.ts";
import type { ModelChoice } from "../prepare/model.ts";
import { type AgentOptions, type PreparedAgent, prepareAgent } from "../prepare/prepare.ts";
import { GATEWAYS, LAUNCHERS, PROPOSE_TOOL } from "../role/tools.ts";
import { RoleError } from "../util/errors.ts";
import { cached } from "../util/memo.ts";
import type { Handle, HandleRecord } from "./handles.ts";
import { refuseConflict, refuseIncompatible } from "./replay.ts";

/** Who asks for a subagent, and what holds them. */
export interface Caller {
  conversation: Conversation;
  ctx: ExtensionContext;
  ceilings: Ceiling[];
  /** For a role that names no model, in place of the conversation's current one. */
  fallback?: ModelChoice;
  signal?: AbortSignal;
}

export const callerIn = (conversation: Conversation, ctx: ExtensionContext, signal?: AbortSignal): Caller => ({
  conversation,
  ctx,
  ceilings: conversation.ceilings(),
  signal,
});

const resolved = new WeakMap<Conversation, Promise<Extension[]>>();

/** Extensions change only with `/reload`, which makes a new Conversation. A failure is tried again. */
export function extensionsOf({ root }: Conversation): Promise<Extension[]> {
  return cached(resolved, root, () =>
    otherExtensions(root.ctx, root.host.flags).catch((error) => {
      resolved.delete(root);
      throw error;
    }),
  );
}

export async function prepareSubagent(
  { conversation, ctx, ceilings, fallback, signal }: Caller,
  options: AgentOptions,
): Promise<PreparedAgent> {
  if (conversation.held && ceilings.length) throw conversation.held;
  const extensions = await extensionsOf(conversation);
  await conversation.root.host.toolsSettled();
  const agent = prepareAgent(options, conversation.context(ctx, { subagent: true, extensions, ceilings, signal }));
  return {
    ...agent,
    model: agent.model ?? fallback?.model ?? (ctx.model && modelName(ctx.model)),
    thinking: agent.thinking ?? fallback?.thinking ?? conversation.pi.getThinkingLevel(),
  };
}

/** The handle's record, if the call agrees with it, or else a new one that is not saved yet. */
export async function recordFor(
  caller: Caller,
  handle: Handle,
  options: Partial<AgentOptions>,
): Promise<{ record: HandleRecord; replayed: boolean }> {
  const saved = handle.read();
  if (saved) {
    refuseConflict(handle, saved, options);
    return { record: saved, replayed: true };
  }
  const { role } = options;
  if (!role) throw new RoleError("UNKNOWN_ROLE", `the handle "${handle.name}" is new, so it needs a role.`);
  const agent = await prepareSubagent(caller, { ...options, role });
  return {
    record: { options: { ...options, role }, agent, usedAt: new Date().toISOString(), requests: [] },
    replayed: false,
  };
}

/** Refuses a saved configuration that can no longer be met. It reads no role file. */
export async function checkReplay(
  { conversation, ctx, ceilings }: Caller,
  handle: Handle,
  record: HandleRecord,
): Promise<void> {
  if (conversation.held && ceilings.length) throw conversation.held;
  const { host } = conversation.root;
  await host.toolsSettled();
  const now = {
    ...conversation.inventory(ctx),
    extensions: await extensionsOf(conversation),
    trust: host.workspace(ctx).trust,
    ceilings,
  };
  refuseIncompatible(handle, record, now);
}

/** The tools that another package's child may have. Our guard is not there to judge scopes or nested calls. */
export function portableTools(tools: PreparedAgent["tools"]): string[] {
  const needsUs = (name: string) => ["delegate", PROPOSE_TOOL, ...GATEWAYS].includes(name) || LAUNCHERS.has(name);
  return tools.filter(({ name, scopes }) => !scopes && !needsUs(name)).map(({ name }) => name);
}
