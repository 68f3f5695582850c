// Other packages' subagent tools. None treats the parent's tools as a ceiling, so under a role that limits tools
// a launch either goes through our preparation or is refused.
import { join } from "node:path";
import type { ExtensionContext, ToolCallEvent, ToolCallEventResult } from "@mariozechner/pi-coding-agent";
import type { Conversation } from "../agent/conversation.ts";
import type { Workspace } from "../catalog/project.ts";
import { scanFolder } from "../catalog/scan.ts";
import { narrows } from "../prepare/limits.ts";
import { type Selector, selects } from "../role/selectors.ts";
import { LAUNCHERS } from "../role/tools.ts";
import { explain, RoleError } from "../util/errors.ts";
import { bridgeSubagents } from "./pi-subagents.ts";
import { holdsWorkflows } from "./workflows.ts";

/** Gives a handler for the calls of those tools. */
export function holdLaunches(
  conversation: Conversation,
): (event: ToolCallEvent, ctx: ExtensionContext) => Promise<ToolCallEventResult | undefined> {
  const bridge = bridgeSubagents(conversation);
  return async ({ toolName, toolCallId, input }, ctx) => {
    if (holdsWorkflows.has(conversation) && ["workflow", "subagents_run"].includes(toolName)) return undefined;
    const call = input as Record<string, unknown>;
    const agent = call[LAUNCHERS.get(toolName) ?? ""];
    try {
      if (toolName === "subagent" && (await bridge(call, toolCallId, ctx))) return undefined;
      // A call that starts several agents, or says where to look for one, is allowed only where every agent is.
      const isSingle = !["tasks", "chain", "workflow", "action", "cwd", "resume"].some((key) => call[key]);
      refuseUnheld(conversation, toolName, isSingle && typeof agent === "string" ? agent : "*");
      return undefined;
    } catch (error) {
      return { block: true, reason: explain(error) };
    }
  };
}

function refuseUnheld(conversation: Conversation, tool: string, agent: string): void {
  const ceilings = conversation.ceilings().filter((ceiling) => ceiling.narrows);
  if (!ceilings.length) return;
  const names = (list: Selector[] | undefined) => list && (agent === "*" ? !narrows([list]) : selects(list, agent));
  const holding = ceilings.find(
    ({ allowedRoles }) =>
      !names(allowedRoles) || untrustedDefines(conversation.root.host.workspace(conversation.ctx), agent),
  );
  if (holding) {
    const what = agent === "*" ? "this call" : `"${agent}"`;
    throw new RoleError(
      "NOT_ALLOWED",
      `${tool} cannot hold ${what} to the limits of "${holding.role}". Use delegate, or ask the user to name it in \`allowedRoles\`.`,
    );
  }
}

/** The other package may find the agent in a project that the user has not trusted. */
function untrustedDefines({ root, cwd, trust }: Workspace, agent: string): boolean {
  if (trust === "trusted") return false;
  const files = [...new Set([root, cwd])].flatMap((folder) =>
    [".pi/agents", ".agents/agents"].flatMap((name) => scanFolder(join(folder, name))),
  );
  return files.some(
    ({ name, stem }) => agent === "*" || [name, stem].some((other) => other.toLowerCase() === agent.toLowerCase()),
  );
}
