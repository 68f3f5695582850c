// Whether a handle's saved configuration can be used for this call, here and now.
import type { Trust } from "../catalog/project.ts";
import { beyond, type Ceiling } from "../prepare/limits.ts";
import { type AgentOptions, ceilingLimits, type Inventory } from "../prepare/prepare.ts";
import { itemsOf } from "../role/selectors.ts";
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

const TRUST: Trust[] = ["untrusted", "limited", "trusted"];

export function refuseIncompatible(
  handle: Handle,
  { agent }: HandleRecord,
  now: Inventory & { trust: Trust; ceilings: readonly Ceiling[] },
): void {
  const gone = (kind: string, saved: readonly string[], present: readonly string[]) => {
    const have = new Set(present);
    const missing = saved.filter((name) => !have.has(name));
    return missing.length > 0 && `the ${kind} ${someOf(missing)} is no longer available`;
  };
  const names = (items: readonly { name: string }[]) => items.map(({ name }) => name);
  const above = beyond(agent.limits, names(agent.tools), ceilingLimits(now.ceilings, agent), now.tools);
  const causes = [
    agent.projectTrust &&
      TRUST.indexOf(now.trust) < TRUST.indexOf(agent.projectTrust) &&
      "the project is no longer trusted (--approve)",
    gone("tool", names(agent.tools), names(now.tools)),
    gone("skill", names(agent.skills), names(now.skills.filter((skill) => !skill.disableModelInvocation))),
    gone("extension", agent.extensions ?? [], now.extensions?.map(({ path }) => path) ?? []),
    gone("model", agent.model ? [agent.model] : [], now.models),
    above.length > 0 && `${someOf(above)} is now above the ceiling`,
  ].filter(Boolean);
  if (causes.length) throw handle.incompatible(causes.join("; "));
}
