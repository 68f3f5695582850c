// Whether a handle's saved configuration can be used for this call, here and now.
import { leastTrust } from "../catalog/entry.ts";
import { isLessTrusted } from "../catalog/project.ts";
import { modelName } from "../host/host.ts";
import { listsOver } from "../policy/ceiling.ts";
import { compare } from "../policy/compare.ts";
import type { PreparedAgent, RoleCeiling } from "../prepare/agent.ts";
import { type AgentOptions, policyIn } from "../prepare/prepare.ts";
import { itemsOf } from "../role/selectors.ts";
import type { Library } from "../session/library.ts";
import { RoleError } from "../util/errors.ts";
import { someOf } from "../util/text.ts";
import type { Handle, HandleRecord } from "./handles.ts";

export function refuseConflict(
  handle: Handle,
  { options: saved, agent }: HandleRecord,
  given: Partial<AgentOptions>,
): void {
  const same = (a: unknown, b: unknown) => itemsOf(a).join().toLowerCase() === itemsOf(b).join().toLowerCase();
  const differing = [
    given.role !== undefined && !agent.names.some((name) => same(name, given.role)) && `role (it is "${agent.role}")`,
    given.model !== undefined &&
      !same(given.model, saved.model) &&
      !same(given.model, agent.model) &&
      `model (it is ${agent.model})`,
    ...(["tools", "skills"] as const).map(
      (key) => given[key] !== undefined && (saved[key] === undefined || !same(given[key], saved[key])) && key,
    ),
    ...Object.entries(given.parameters ?? {}).map(
      ([key, value]) => String(value) !== saved.parameters?.[key]?.toString() && `parameter "${key}"`,
    ),
  ].filter(Boolean);
  if (differing.length) {
    throw new RoleError(
      "HANDLE_CONFLICT",
      `the handle "${handle.name}" was saved with another ${differing.join(", ")}. Use what it has, or a new handle.`,
    );
  }
}

/** What `agent` has and `ceilings` would not give it today. */
export function aboveCeiling(agent: PreparedAgent, library: Library, ceilings: readonly RoleCeiling[]): string[] {
  const tools = library.tools();
  const given = new Set(agent.tools.map(({ name }) => name));
  const context = { tools, surroundings: library.surroundings(library.place()) };
  // A tool that was installed later is not the agent's, whatever its lists would permit.
  const own = { ...policyIn(context, agent.limits), tools: () => tools.filter(({ name }) => given.has(name)) };
  return compare(policyIn(context, listsOver(ceilings, agent, tools)), own);
}

/** Refuses a saved configuration that can no longer be met. It reads no role file. */
export async function refuseIncompatible(
  handle: Handle,
  agent: PreparedAgent,
  library: Library,
  ceilings: readonly RoleCeiling[],
): Promise<void> {
  const { inventory } = library;
  await inventory.toolsSettled();
  const gone = (kind: string, saved: readonly string[], present: readonly string[]) => {
    const have = new Set(present);
    const missing = saved.filter((name) => !have.has(name));
    return missing.length > 0 && `the ${kind} ${someOf(missing)} is no longer available`;
  };
  const names = (items: readonly { name: string }[]) => items.map(({ name }) => name);
  const workspace = inventory.workspace();
  const trust = leastTrust(
    [workspace, ...workspace.projects].filter(({ root }) => (agent.projects ?? [workspace.root]).includes(root)),
  );
  const above = aboveCeiling(agent, library, ceilings);
  const causes = [
    agent.projectTrust && isLessTrusted(trust, agent.projectTrust) && "the project is no longer trusted (--approve)",
    gone("tool", names(agent.tools), names(library.tools())),
    gone("skill", names(agent.skills), names(inventory.skills().filter((skill) => !skill.disableModelInvocation))),
    gone(
      "extension",
      agent.extensions ?? [],
      inventory.extensions().map(({ path }) => path),
    ),
    gone("model", agent.model ? [agent.model] : [], inventory.models().map(modelName)),
    above.length > 0 && `${someOf(above)} is now above the ceiling`,
  ].filter(Boolean);
  if (causes.length) throw handle.incompatible(causes.join("; "));
}
