// The guard on every tool call. Leaving a tool undeclared is not enough: `codemode` and `tool_search` reach
// tools that are not active, and a scope can only be judged on the call itself.

import type { MessageEndEvent, ToolCallEvent } from "@mariozechner/pi-coding-agent";
import { findRoot } from "../catalog/project.ts";
import { grantOf } from "../prepare/limits.ts";
import { explain } from "../util/errors.ts";
import { someOf } from "../util/text.ts";
import type { Conversation } from "./conversation.ts";
import { pathObjection } from "./path-scopes.ts";
import { commandObjection } from "./shell-scopes.ts";

type Message = MessageEndEvent["message"];

export function guardTools(conversation: Conversation): void {
  const { pi } = conversation;
  let root: string | undefined;

  const refusal = (what: string): string => {
    const { active, chosen } = conversation.standing;
    return `NOT_ALLOWED: ${what}. The role "${(active ?? chosen)?.role ?? "off"}" allows: ${someOf(conversation.toolNames(), 40)}.`;
  };

  const objection = async ({ toolName, input }: ToolCallEvent, cwd: string): Promise<string | undefined> => {
    if (!conversation.allows(toolName)) return `${toolName} is outside your role`;
    const scopeLists = (conversation.limits ?? [])
      .map((limit) => grantOf(limit, toolName)?.scopes)
      .filter((scopes) => scopes !== undefined);
    if (!scopeLists.length) return undefined;
    const { command, path } = input as Record<string, unknown>;
    if (toolName === "bash") return commandObjection(String(command), scopeLists);
    root ??= findRoot(cwd);
    const skills = toolName === "read" ? conversation.listedSkills() : [];
    return pathObjection(toolName, String(path ?? "."), scopeLists, { cwd, root, skills });
  };

  pi.on("tool_call", async (event, ctx) => {
    if (conversation.held) return { block: true, reason: explain(conversation.held) };
    const what = conversation.limits && (await objection(event, ctx.cwd));
    return what ? { block: true, reason: refusal(what) } : undefined;
  });

  // A call of an undeclared tool never reaches `tool_call`. Pi's "not found" would leave the model guessing.
  const explained = (message: Message): Message | undefined => {
    if (message.role !== "toolResult" || !message.isError || conversation.allows(message.toolName)) return undefined;
    const [first] = message.content;
    if (first?.type !== "text" || !first.text.startsWith(`Tool ${message.toolName} `)) return undefined;
    return { ...message, content: [{ type: "text", text: refusal(`${message.toolName} is outside your role`) }] };
  };
  pi.on("message_end", (event) => ({ message: explained(event.message) }));
  // The next request can be built before `message_end` has been dealt with.
  pi.on("context", ({ messages }) => {
    const from = messages.findLastIndex(({ role }) => role !== "toolResult") + 1;
    for (const message of messages.slice(from)) Object.assign(message, explained(message));
  });
}
