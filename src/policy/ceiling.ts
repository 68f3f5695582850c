// A ceiling: one role's hold on whatever the model switches or delegates to.
import { type Selector, selectorsFor, selects } from "../role/selectors.ts";
import { GATEWAYS, GROUPS } from "../role/tools.ts";
import { isNamed, narrows, permits, type ToolFacts, type ToolRules } from "./policy.ts";

/** What `allowedRoles` gave some roles when the user chose. An edit to their files since then adds nothing to it. */
export interface AllowedAccess<Fields = unknown> {
  roles: string[];
  limits: ToolRules[];
  /** The other fields that need consent. */
  fields: Fields;
}

export interface Ceiling<Fields = unknown> {
  role?: string;
  lists: ToolRules[];
  allowedRoles?: Selector[];
  allowedAccess?: AllowedAccess<Fields>[];
  /** Whether the role itself holds tools back, beyond what Pi has off. */
  narrows: boolean;
}

/** `lists`, and one more that denies the tools which they permit and which are off under them. */
export function withoutToolsOff(lists: readonly ToolRules[], tools: readonly ToolFacts[], from: string): ToolRules[] {
  const readsFreely = !narrows(lists) && tools.some(({ name, on }) => name === "read" && on);
  const isOn = ({ name, on, disabledElsewhere }: ToolFacts) =>
    // A gateway is switched on when an MCP server needs it, and opens nothing that the lists do not.
    GATEWAYS.includes(name) ||
    (!disabledElsewhere && (on || isNamed(lists, name) || (readsFreely && GROUPS.read.includes(name))));
  const off = tools.filter((tool) => !isOn(tool) && permits(lists, tool.name, () => tools)).map(({ name }) => name);
  return off.length ? [...lists, selectorsFor(false, off, from)] : [...lists];
}

/** The ceiling that a role sets. Without a role, it is what Pi has on. */
export function ceilingOf<Fields>(
  agent: ({ role: string; limits: ToolRules[] } & Pick<Ceiling<Fields>, "allowedRoles" | "allowedAccess">) | undefined,
  tools: readonly ToolFacts[],
): Ceiling<Fields> {
  const { role, limits = [], allowedRoles, allowedAccess } = agent ?? {};
  return {
    role,
    lists: withoutToolsOff(limits, tools, role ?? "Pi"),
    allowedRoles,
    allowedAccess,
    narrows: narrows(limits),
  };
}

/** A role, as a ceiling needs to know it. */
export interface Candidate {
  role: string;
  names: string[];
  projectTrust?: string;
}

/** What `ceiling` gives `candidate` in place of its own tools, if anything. None reaches a project that is not trusted. */
export function accessFor<Fields>(
  { allowedRoles, allowedAccess }: Ceiling<Fields>,
  { role, names, projectTrust }: Candidate,
): AllowedAccess<Fields> | undefined {
  if (!allowedRoles || projectTrust === "limited" || !selects(allowedRoles, ...names)) return undefined;
  return allowedAccess?.find(({ roles }) => roles.includes(role));
}

/** The lists that `ceilings` put on `candidate`, or on having no role. */
export function listsOver(
  ceilings: readonly Ceiling[],
  candidate: Candidate | undefined,
  tools: readonly ToolFacts[],
): ToolRules[] {
  return ceilings.flatMap((ceiling) => {
    const access = candidate && accessFor(ceiling, candidate);
    return access ? withoutToolsOff(access.limits, tools, candidate.role) : ceiling.lists;
  });
}
