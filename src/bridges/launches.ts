// Other packages' subagent tools. None treats the parent's tools as a ceiling, so under a role that limits tools
// a launch either goes through our preparation or is refused.
import { join } from "node:path";
import type { ToolCallEvent, ToolCallEventResult } from "@mariozechner/pi-coding-agent";
import type { Workspace } from "../catalog/project.ts";
import { scanFolder } from "../catalog/scan.ts";
import { accessFor } from "../policy/ceiling.ts";
import { narrows } from "../policy/policy.ts";
import type { RoleCeiling } from "../prepare/agent.ts";
import { prepareEntry } from "../prepare/prepare.ts";
import { selects } from "../role/selectors.ts";
import { LAUNCHERS } from "../role/tools.ts";
import type { Library } from "../session/library.ts";
import type { Caller } from "../subagents/preparation.ts";
import { attempt, explain, RoleError } from "../util/errors.ts";
import type { PiSubagents } from "./pi-subagents.ts";

interface Uses {
  library: Library;
  piSubagents: PiSubagents;
  /** Whether workflow agents pass through our hook. */
  holdsWorkflows(): boolean;
  caller(): Caller;
}

export async function holdLaunch(
  uses: Uses,
  { toolName, toolCallId, input }: ToolCallEvent,
): Promise<ToolCallEventResult | undefined> {
  const argument = LAUNCHERS.get(toolName);
  if (argument === undefined || (uses.holdsWorkflows() && ["workflow", "subagents_run"].includes(toolName)))
    return undefined;
  const call = input as Record<string, unknown>;
  try {
    const caller = uses.caller();
    if (toolName === "subagent" && (await uses.piSubagents.takeOver(call, toolCallId, caller))) return undefined;
    // A call that starts several agents, or says where to look for one, is allowed only where every agent is.
    const isSingle = !["tasks", "chain", "workflow", "action", "cwd", "resume"].some((key) => call[key]);
    const agent = isSingle && typeof call[argument] === "string" ? call[argument] : "*";
    const holding = caller.ceilings.find((ceiling) => ceiling.narrows && !lifts(ceiling, agent, uses.library));
    if (!holding) return undefined;
    const what = agent === "*" ? "this call" : `"${agent}"`;
    const wayOut = "Use delegate, or ask the user to name it in `allowedRoles`.";
    throw new RoleError("NOT_ALLOWED", `${toolName} cannot hold ${what} to the limits of "${holding.role}". ${wayOut}`);
  } catch (error) {
    return { block: true, reason: explain(error) };
  }
}

/** Whether the ceiling's `allowedRoles` name `agent`, and its file still gives no more than when the user chose. */
function lifts(ceiling: RoleCeiling, agent: string, library: Library): boolean {
  const { allowedRoles } = ceiling;
  if (!allowedRoles || !(agent === "*" ? !narrows([allowedRoles]) : selects(allowedRoles, agent))) return false;
  const context = library.context({ ceilings: [ceiling] });
  if (untrustedDefines(context.catalog.workspace, agent)) return false;
  const entry = context.catalog.find(agent);
  // The other package reads none of the shipped roles.
  if (!entry || entry.source === "shipped") return true;
  const prepared = attempt(() => prepareEntry(entry, {}, context));
  return !(prepared instanceof RoleError) && accessFor(ceiling, prepared) !== undefined && !prepared.cut.length;
}

/** The other package may find the agent in a project that the user has not trusted. */
function untrustedDefines(workspace: Workspace, agent: string): boolean {
  const { projects, cwd, trust } = workspace;
  const folders = [workspace, ...projects, { root: cwd, trust }].filter((each) => each.trust !== "trusted");
  const files = [...new Set(folders.map(({ root }) => root))].flatMap((folder) =>
    [".pi/agents", ".agents/agents"].flatMap((name) => scanFolder(join(folder, name))),
  );
  return files.some(
    ({ name, stem }) => agent === "*" || [name, stem].some((other) => other.toLowerCase() === agent.toLowerCase()),
  );
}
