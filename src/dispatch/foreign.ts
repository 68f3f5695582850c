// What we know of other packages' subagents: the tools that start them, and the tools that they can be given.
import { PROPOSE_TOOL } from "../agent/toolbox.ts";
import { GATEWAYS } from "../prepare/limits.ts";
import type { PreparedAgent } from "../prepare/prepare.ts";

/** Each tool that starts agents, and the argument that names the agent. */
export const LAUNCHERS = new Map([
  ["subagent", "agent"],
  ["subagent_launch", "agent"],
  ["Agent", "subagent_type"],
  ["SubagentWorkflow", ""],
  ["workflow", ""],
  ["subagents_run", ""],
]);

/** The tools that another package's child may have. Our guard is not there to judge scopes or nested calls. */
export function portableTools(tools: PreparedAgent["tools"]): string[] {
  const needsUs = (name: string) => ["delegate", PROPOSE_TOOL, ...GATEWAYS].includes(name) || LAUNCHERS.has(name);
  return tools.filter(({ name, scopes }) => !scopes && !needsUs(name)).map(({ name }) => name);
}
