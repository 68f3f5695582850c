// The `delegate` tool and the doors for other packages. What lies behind each is loaded on first use.

import { Type } from "@sinclair/typebox";
import type { Conversation } from "../agent/conversation.ts";
import { compactly } from "../agent/results.ts";
import { listen } from "../host/host.ts";
import { LAUNCHERS } from "../role/tools.ts";
import { once } from "../util/memo.ts";
import { delegate } from "./delegate.ts";
import { prepareForEvent } from "./events.ts";
import { holdLaunches } from "./launches.ts";
import { hookWorkflows } from "./workflows.ts";

const WORKFLOW_REGISTRY = Symbol.for("pi-extensible-workflows.workflow-registry");

/** What every conversation gets, a subagent's too. */
export function registerDispatch(conversation: Conversation): void {
  const { pi } = conversation;
  const hold = once(() => holdLaunches(conversation));
  pi.on("tool_call", async (event, ctx) => (LAUNCHERS.has(event.toolName) ? (await hold())(event, ctx) : undefined));
  pi.registerTool({
    name: "delegate",
    description: "Run a role as a subagent that sees only the task. Reuse a handle (any name) to continue one",
    parameters: Type.Object({
      role: Type.String(),
      task: Type.String(),
      handle: Type.Optional(Type.String()),
      model: Type.Optional(Type.String()),
      gate: Type.Optional(Type.String({ description: "operator: user reviews" })),
    }),
    ...compactly("delegate", "role", "task"),
    execute: (_id, input, signal, onUpdate, ctx) =>
      delegate(conversation, ctx, input, { signal, onUpdate, equip: registerDispatch }),
  });
}

/** Another extension emits `{options}`, and finds a promise of the preparation in `result`. */
export function servePreparations(conversation: Conversation): void {
  const started = new Promise<void>((resolve) => void conversation.pi.on("session_start", () => resolve()));
  listen(conversation.pi, "pi-roles:prepare:v1", (data) => {
    const request = data as { options?: unknown; result?: Promise<unknown> };
    request.result = prepareForEvent(conversation, request.options, started);
    // A caller that ignores a failure must not take Pi down with it.
    request.result.catch(() => {});
  });
}

/** That package's registry is open during our factory if it loaded first, and at `session_start` if we did. */
export async function bridgeWorkflows(conversation: Conversation, entryUrl: string): Promise<void> {
  const slot = () => Reflect.get(globalThis, WORKFLOW_REGISTRY);
  conversation.pi.on("session_start", async ({ reason }, ctx) => {
    if (slot()) await hookWorkflows(conversation, slot(), entryUrl, reason === "startup" ? ctx : undefined);
  });
  if (slot()) await hookWorkflows(conversation, slot(), entryUrl);
}
