// What another package's child may have. Our guard is not there to judge scopes, questions or nested calls.
import { type ToolAccess, workingTools } from "../policy/access.ts";
import type { ToolFacts, ToolRules } from "../policy/policy.ts";
import { GATEWAYS, LAUNCHERS, PROPOSE_TOOL } from "../role/tools.ts";

export function portableTools(tools: readonly ToolAccess[]): string[] {
  const needsUs = (name: string) => ["delegate", PROPOSE_TOOL, ...GATEWAYS].includes(name) || LAUNCHERS.has(name);
  return tools.filter(({ name, scopes }) => !scopes && !needsUs(name)).map(({ name }) => name);
}

export const portableUnder = (lists: readonly ToolRules[], tools: readonly ToolFacts[]): string[] =>
  portableTools(workingTools(lists, tools));
