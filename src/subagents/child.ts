// Opens the child conversation of a run, held to its preparation.
import type { AgentSession, ExtensionAPI, SessionManager } from "@mariozechner/pi-coding-agent";
import { startChild } from "../host/child.ts";
import type { Jiti } from "../host/fresh-modules.ts";
import { type Host, modelName } from "../host/host.ts";
import { trustsWorkingFolder } from "../host/trust.ts";
import { listsOver } from "../policy/ceiling.ts";
import { narrowed, permits, type ToolRules } from "../policy/policy.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import { selectorsFor, selects } from "../role/selectors.ts";
import { GATEWAYS, ROLE_TOOLS } from "../role/tools.ts";
import type { Subagent } from "../session/guard.ts";
import type { Library } from "../session/library.ts";
import type { Dialogs } from "../ui/dialogs.ts";
import { RoleError } from "../util/errors.ts";
import type { Requests } from "./budget.ts";
import type { Changes } from "./changes.ts";
import { leavesWorktree, pinTo, WORKS_ON_A_COPY, worktreesOf } from "./isolation.ts";
import type { Caller } from "./preparation.ts";
import type { Run } from "./run.ts";

/** What our side of a child conversation is made from. */
export interface ChildRole {
  run: Run;
  /** Its preparation, held to today's ceilings and tools. */
  agent: PreparedAgent;
  /** The tools that are on in it. */
  tools: string[];
  /** The list that its last request is made under. */
  noTools: ToolRules;
  ceilings: Caller["ceilings"];
  place: Caller["place"];
  requests: Requests;
  changes: Changes;
}

/** What every child is started with. */
export interface ChildMaker {
  library: Library;
  dialogs: Dialogs;
  jiti: Jiti;
  /** Gives a child its guard, its prompt and its tools. */
  equip(pi: ExtensionAPI, child: ChildRole): void;
}

export async function openChild(
  { library, dialogs, jiti, equip }: ChildMaker,
  child: Omit<ChildRole, "agent" | "tools" | "noTools">,
  transcript: SessionManager,
): Promise<AgentSession> {
  const { inventory } = library;
  const { run, ceilings, place } = child;
  const { agent } = run;
  const models = inventory.models();
  const model = models.find((candidate) => modelName(candidate) === agent.model) ?? inventory.ctx().model;
  if (!model || !models.length)
    throw new RoleError("UNKNOWN_MODEL", "no model is available. Log in to a provider with /login.");

  // A saved preparation knows nothing of today's ceiling, and tools may yet arrive that lie between the two.
  const facts = library.tools();
  const limits = narrowed(agent.limits, listsOver(ceilings, agent, facts));
  const given = new Set([...agent.tools.map(({ name }) => name), ...ROLE_TOOLS]);
  // Each MCP server would be started again, so that is left out for a role that cannot use one.
  const needsGateways = facts.some(
    ({ name, indirect }) => given.has(name) && (indirect || GATEWAYS.includes(name) || name.startsWith("mcp__")),
  );
  const notGiven = facts
    .map(({ name }) => name)
    .filter(
      (name) => !given.has(name) && !(needsGateways && GATEWAYS.includes(name)) && permits(limits, name, () => facts),
    );
  // A saved preparation lists the skills that it had, and none that were installed since.
  const listed = selectorsFor(
    true,
    agent.skills.map(({ name }) => name),
    agent.role,
  );
  const skillSelectors = [...agent.skillSelectors, ...selectorsFor(false, ["*"], ""), ...listed];

  const role: ChildRole = {
    ...child,
    noTools: selectorsFor(false, ["*", ...ROLE_TOOLS, ...GATEWAYS], agent.role),
    agent: {
      ...agent,
      skillSelectors,
      limits: notGiven.length ? [...limits, selectorsFor(false, notGiven, agent.role)] : limits,
    },
    tools: facts.filter(({ name, indirect }) => given.has(name) && !indirect).map(({ name }) => name),
  };
  const origin = worktreesOf(run).at(-1)?.origin;
  return startChild(inventory, {
    cwd: place.cwd,
    copy: origin && place.worktree ? { origin, folder: place.worktree, notice: WORKS_ON_A_COPY } : undefined,
    model,
    thinking: agent.thinking,
    extensions: inventory
      .extensions()
      .filter(({ names, isGateway }) => selects(agent.extensionSelectors, ...names) && (needsGateways || !isGateway)),
    jiti,
    skills: inventory.skills(),
    contextFiles: agent.contextFiles,
    systemPrompt: agent.systemPromptMode === "replace" ? agent.instructions : undefined,
    projectTrusted:
      inventory.host.trusts(inventory.ctx()) && trustsWorkingFolder(inventory.host, inventory.workspace()),
    transcript,
    ui: dialogs.hasUI ? (silent) => dialogs.forChild(silent, run) : undefined,
    factory: (pi) => equip(pi, role),
  });
}

const MOST_REFUSALS = 50;

/** A run, as the guard in its conversation needs to know it. */
export const asSubagent = (
  { run, requests, changes, place }: ChildRole,
  { pathsFor }: Host,
): Subagent & { run: Run } => ({
  run,
  label: run.label,
  signal: run.signal,
  whileAsking: (answer) => run.whileAsking(answer),
  objectionTo: async (call, id, writable) =>
    requests.isLast
      ? "You have reached your limit."
      : (leavesWorktree(worktreesOf(run), call, pathsFor, writable) ??
        changes.beforeCall(call, id, writable?.length === 0)),
  pin: (call) => void (place.worktree && pinTo(place.cwd, call, pathsFor)),
  noteRefusal: (call) => run.update({ refused: [...new Set([...run.record.refused, call])].slice(0, MOST_REFUSALS) }),
});
