// The one request that a child gets at its limit, in which it can call no tool.
import type { Model } from "../host/host.ts";
import { isRecord } from "../util/text.ts";

/** These APIs refuse a conversation that has tool calls in it unless tools are declared. */
export const needsDeclaredTools = (model: Model | undefined): boolean =>
  ["anthropic-messages", "bedrock-converse-stream"].includes(model?.api ?? "");

/** Edits the provider's payload in place. */
export function forbidToolCalls(payload: unknown, model: Model | undefined): void {
  if (isRecord(payload) && payload.tools && model?.api === "anthropic-messages") payload.tool_choice = { type: "none" };
}
