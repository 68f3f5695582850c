// The `delegate` tool, and the hold on other packages' subagent tools. What they need is loaded on first use.

import { Type } from "@sinclair/typebox";
import type { Conversation } from "../agent/conversation.ts";
import { answer, compactly } from "../agent/labels.ts";
import { explain } from "../role/errors.ts";
import { lazily, once } from "../role/lazy.ts";
import { isRecord, oneLine } from "../role/text.ts";
import { LAUNCHERS } from "./foreign.ts";
import type { Usage } from "./subagent.ts";

const REQUEST_SENT_MS = 30;

export function registerDispatch(conversation: Conversation): void {
  const launches = once(async () => (await lazily(() => import("./launches.ts"))).holdLaunches(conversation));
  conversation.pi.on("tool_call", async (event, ctx) =>
    LAUNCHERS.has(event.toolName) ? (await launches())(event, ctx) : undefined,
  );
  if (!conversation.parent) readyWhileWaiting(conversation);

  conversation.pi.registerTool({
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
    async execute(_id, { role, task, handle, model, gate }, signal, onUpdate, ctx) {
      const [{ dispatch, shorten }, { callerIn }] = [
        await lazily(() => import("./dispatch.ts")),
        await lazily(() => import("./preparation.ts")),
      ];
      let usage: Usage | undefined;
      const spent = () => (usage ? ` · ${usage.totalTokens} tokens` : "");
      try {
        if (!task.trim()) throw new Error("`task` is empty. Say what the subagent is to do.");
        const { text, notes } = await dispatch(callerIn(conversation, ctx, signal), {
          options: { role, model: model || undefined },
          task,
          handle: handle ? { name: handle, conversation: ctx.sessionManager.getSessionId() } : undefined,
          gate: Boolean(gate) && gate !== "none",
          equip: registerDispatch,
          onProgress: (activity) => onUpdate?.(answer(activity, `… ${activity}${spent()}`)),
          onUsage(more) {
            usage = sum(usage, more);
          },
        });
        const bracketed = notes.map((note) => `[${note}]`);
        return {
          ...answer(
            [shorten(text), ...bracketed].join("\n\n"),
            [oneLine(text, 160) + spent(), ...bracketed].join("\n"),
          ),
          usage,
        };
      } catch (error) {
        return conversation.host.failure({ ...answer(shorten(explain(error)), oneLine(explain(error), 400)), usage });
      }
    },
  });
}

/** Loads what a dispatch needs while Pi has nothing to do but wait for the model. */
function readyWhileWaiting(conversation: Conversation): void {
  const { pi } = conversation;
  const ready = once(async () => (await lazily(() => import("./dispatch.ts"))).getReady(conversation));
  let timer: NodeJS.Timeout | undefined;
  pi.on("before_provider_request", () => {
    // A failure here comes again, and is reported, if the model does delegate.
    if (pi.getActiveTools().includes("delegate"))
      timer = setTimeout(() => ready().catch(() => {}), REQUEST_SENT_MS).unref();
  });
  pi.on("after_provider_response", () => clearTimeout(timer));
}

/** Adds two records of numbers, key by key. */
function sum<T>(a: T | undefined, b: T): T {
  if (typeof a === "number" && typeof b === "number") return (a + b) as T;
  if (!isRecord(a) || !isRecord(b)) return b ?? (a as T);
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, sum(a[key], b[key])])) as T;
}
