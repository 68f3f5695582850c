// The bridge to pi-subagents: a prepared role is registered with it as a runtime agent, and the call is pointed there.
import { realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { ExtensionAPI, ToolResultEvent } from "@mariozechner/pi-coding-agent";
import type { Catalog } from "../catalog/catalog.ts";
import { isOffered } from "../catalog/entry.ts";
import { isNamed } from "../policy/policy.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import { compose } from "../prepare/compose.ts";
import { headerText } from "../role/document.ts";
import { BUILT_IN_TOOLS } from "../role/tools.ts";
import type { Library } from "../session/library.ts";
import { UNREVIEWED } from "../subagents/gate.ts";
import { type Caller, notesOn, prepareSubagent } from "../subagents/preparation.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { isRecord, oneLine, someOf } from "../util/text.ts";
import { portableTools } from "./portable.ts";

type Call = Record<string, unknown>;
type Registration = { ok: true; registration: { dispose(): void } } | { ok: false; error: Error | string };

/** What a limited role may still ask for. The rest can write files, run commands or start other agents. */
const HARMLESS = {
  actions: ["list", "get", "models", "children.list", "guide", "status", "interrupt", "stop", "dismiss", "doctor"],
  arguments: ["agent", "role", "task", "async", "model", "options"],
  options: [
    "role",
    "context",
    "timeoutMs",
    "toolTimeoutMs",
    "toolBudget",
    "usageBudget",
    "maxOutput",
    "outputSchema",
    "includeProgress",
  ],
};

export class PiSubagents {
  readonly #pi: Pick<ExtensionAPI, "events" | "getAllTools">;
  readonly #library: Library;
  readonly #registered = new Map<string, () => void>();
  /** By the id of the call. */
  readonly #notes = new Map<string, string[]>();

  constructor(pi: Pick<ExtensionAPI, "events" | "getAllTools">, library: Library) {
    this.#pi = pi;
    this.#library = library;
  }

  release(): void {
    for (const dispose of this.#registered.values()) dispose();
    this.#registered.clear();
  }

  addNotes({ toolCallId, content }: ToolResultEvent): Pick<ToolResultEvent, "content"> | undefined {
    const text = this.#notes
      .get(toolCallId)
      ?.map((line) => `\n[${line}]`)
      .join("");
    this.#notes.delete(toolCallId);
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  }

  /** Takes over a `subagent` call if it can, and says whether the call is now safe to run. */
  async takeOver(call: Call, id: string, caller: Caller): Promise<boolean> {
    if (call.action) return HARMLESS.actions.includes(String(call.action));
    const limited = caller.ceilings.some(({ narrows }) => narrows);
    const options = isRecord(call.options) ? call.options : {};
    const asked = call.role ?? options.role;
    const role = asked === undefined ? roleBehind(call.agent, this.#library.current(), limited) : String(asked);
    if (role === undefined) return false;

    const others = (given: Call, harmless: string[]) =>
      Object.keys(given).filter((key) => given[key] && !harmless.includes(key));
    const risky = [...others(call, HARMLESS.arguments), ...others(options, HARMLESS.options)];
    if (limited && risky.length)
      throw new RoleError("NOT_ALLOWED", `your role's limits cannot be kept with ${risky.join(", ")}. Leave that out.`);
    if (options.context === "fork")
      throw new RoleError(
        "NOT_ALLOWED",
        "a forked child keeps its parent's prompt and tools, not the role's. Use context \"fresh\".",
      );

    const agent = await prepareSubagent(this.#library, caller, { role });
    const unkept = (["isolation", "maxTurns", "maxCost"] as const).filter(
      (field) => agent[field] && agent[field] !== "none",
    );
    if (unkept.length)
      throw new RoleError(
        "NOT_ALLOWED",
        `pi-subagents cannot keep the ${unkept.join(" and ")} of "${agent.role}". Use delegate.`,
      );
    const { definition, lost } = define(agent, this.#pi);
    // Our roles are file agents to pi-subagents too, and a runtime agent of the same name would break its every call.
    const name = `role.${agent.role.replace(/[^\p{L}\p{N}_.-]/gu, "-")}`;
    this.#registered.get(name)?.();
    const request: { version: 1; name: string; definition: Call; result?: Registration } = {
      version: 1,
      name,
      definition,
    };
    this.#pi.events.emit("pi-subagents:runtime-agent-register:v1", request);
    // Pi's example extension has a tool of the same name, and does not answer.
    if (!request.result && asked === undefined) return false;
    if (!request.result) throw new RoleError("NOT_ALLOWED", "this subagent tool cannot run roles. Use delegate.");
    if (!request.result.ok)
      throw new RoleError("INVALID_ROLE", `pi-subagents refused "${agent.role}": ${request.result.error}`);
    const { registration } = request.result;
    this.#registered.set(name, () => registration.dispose());

    const { role: _role, ...rest } = options;
    delete call.role;
    Object.assign(call, { agent: name, options: { ...rest, context: "fresh" } });
    this.#notes.set(id, [
      ...notesOn(agent),
      ...(agent.gate === "operator" ? [UNREVIEWED] : []),
      ...(lost.length ? [`"${agent.role}" ran without ${someOf(lost)}, which only delegate can give it.`] : []),
    ]);
    return true;
  }
}

/** The role that `agent` stands for, if pi-subagents would not run it as we define it, or not hold it to the ceiling. */
function roleBehind(agent: unknown, catalog: Catalog, limited: boolean): string | undefined {
  if (typeof agent !== "string") return undefined;
  if (agent.startsWith("role.") && catalog.find(agent.slice("role.".length))) return agent.slice("role.".length);
  const entry = catalog.find(agent);
  if (!entry || !isOffered(entry) || entry.source === "shipped" || entry.source === "package") return undefined;
  const header = headerText(entry.text());
  // A runtime agent has no place for a sandbox, or for a list of agents.
  if (/^(launcher|allowedAgents)\s*:/m.test(header)) return undefined;
  const parts = attempt(() => compose(entry, catalog));
  // A broken file is refused here rather than run there without its parts or its limits.
  if (parts instanceof RoleError) return entry.name;
  const needsUs =
    parts.length > 1 ||
    parts.some(
      ({ tools, restrictions, gate }) =>
        gate || restrictions.tools?.length || tools?.some(({ allow, scope }) => !allow || scope),
    );
  return limited || needsUs || entry.overridden ? entry.name : undefined;
}

function define(agent: PreparedAgent, pi: Pick<ExtensionAPI, "getAllTools">): { definition: Call; lost: string[] } {
  const sources = new Map(
    pi.getAllTools().map(({ name, sourceInfo: { path } }) => [name, isAbsolute(path) && realpathSync(path)]),
  );
  // A listed tool that the child lacks fails the launch, so each needs an extension file that can be loaded there.
  const fileOf = (tool: string) => agent.extensions?.find((path) => path === sources.get(tool));
  const tools = portableTools(agent.tools).filter(
    (name) => BUILT_IN_TOOLS.includes(name) || (fileOf(name) && fileOf(name) !== fileOf("subagent")),
  );
  // pi-subagents adds `read` to an agent that has skills.
  const skills = tools.includes("read") ? agent.skills : [];
  const lost = agent.tools
    .map(({ name }) => name)
    .filter((name) => !tools.includes(name) && isNamed(agent.limits, name));
  const sees = (...kinds: string[]) => kinds.some((kind) => agent.contextFiles?.includes(kind) ?? true);
  const definition = {
    description: oneLine(agent.description || agent.role),
    systemPrompt: agent.instructions || `You work as ${agent.role}.`,
    systemPromptMode: agent.systemPromptMode ?? "append",
    tools,
    skills: skills.map(({ name }) => name),
    skillPath: skills.map(({ path }) => path),
    inheritSkills: false,
    inheritGlobalContext: sees("global"),
    inheritProjectContext: sees("project", "cwd"),
    subagentOnlyExtensions: [...new Set(tools.flatMap((name) => fileOf(name) ?? []))],
    ...(agent.extensionSelectors.length ? { extensions: agent.extensions?.filter(isAbsolute) } : {}),
    model: agent.model,
    thinking: agent.thinking,
    defaultTimeoutMs: agent.timeout && Math.ceil(agent.timeout * 1000),
  };
  return { definition, lost: skills.length < agent.skills.length ? [...lost, "its skills"] : lost };
}
