// Tool limits. A limit is one selector list, and a tool must pass every limit in force. They stay lists rather
// than becoming names, because tools keep arriving after a role is prepared.

import { applies, type Selector, selectorsFor, selects, startsOpen } from "../role/selectors.ts";
import { GATEWAYS, GROUPS, ROLE_TOOLS } from "../role/tools.ts";
import { isPattern, matchesName } from "../util/patterns.ts";

export type Limit = Selector[];

export interface ToolFacts {
  name: string;
  /** Whether Pi would let the model use it with no role active. */
  on: boolean;
  /** Whether it is reached through `codemode` or `tool_search` rather than declared. */
  indirect?: boolean;
  /** Whether another extension has switched it off. */
  withdrawn?: boolean;
}

export interface Grant {
  /** The role that gave the tool. */
  from: string;
  /** Whether it was named rather than matched by a pattern. Only a name switches a tool on. */
  named: boolean;
  /** Absent when every call is allowed. */
  scopes?: string[];
}

/** One role's hold on what the model may switch or delegate to. */
export interface Ceiling {
  role?: string;
  limits: Limit[];
  allowedRoles?: Selector[];
  /** Whether the role itself holds tools back, beyond what Pi has off. */
  narrows: boolean;
}

export function grantOf(limit: Limit, tool: string): Grant | undefined {
  const name = tool.toLowerCase();
  let grant: Grant | undefined = startsOpen(limit) ? { from: limit[0]?.from ?? "", named: false } : undefined;
  for (const selector of limit) {
    if (!applies(selector, name)) continue;
    if (!selector.allow) {
      grant = undefined;
      continue;
    }
    const unscoped = selector.scope === undefined || (grant && !grant.scopes);
    grant = {
      from: grant?.named ? grant.from : selector.from,
      named: grant?.named || selector.patterns.includes(name),
      scopes: unscoped ? undefined : [...new Set([...(grant?.scopes ?? []), selector.scope ?? ""])],
    };
  }
  return grant;
}

/**
 * Whether every limit lets the model call `tool` in some way. Our own three tools, and the gateways to an
 * indirect tool that is allowed, come along unasked; only their own name takes them away.
 */
export function permits(limits: readonly Limit[], tool: string, inventory: () => readonly ToolFacts[]): boolean {
  return limits.every((limit) => {
    if (grantOf(limit, tool)) return true;
    const comesAlong = ROLE_TOOLS.includes(tool) || (GATEWAYS.includes(tool) && reachesIndirect(limit, inventory()));
    return comesAlong && limit.findLast(({ patterns }) => patterns.includes(tool))?.allow !== false;
  });
}

/** An MCP server may still be connecting, so naming one of its tools is enough. */
function reachesIndirect(limit: Limit, inventory: readonly ToolFacts[]): boolean {
  if (inventory.some(({ name, indirect }) => indirect && grantOf(limit, name))) return true;
  const awaited = (pattern: string) =>
    pattern.startsWith("mcp__") && !inventory.some(({ name }) => matchesName(pattern, name.toLowerCase()));
  return limit.some(
    ({ allow, patterns }) => allow && patterns.some((pattern) => awaited(pattern) && grantOf(limit, pattern)),
  );
}

/** Whether the first of `limits`, the role's own, switches `tool` on by naming it. */
export const isNamed = (limits: readonly Limit[], tool: string): boolean =>
  Boolean(grantOf(limits[0] ?? [], tool)?.named);

/** Whether `tool` is within `limits`, and either on already or switched on by the role. */
export function isGiven(limits: readonly Limit[], tool: ToolFacts, inventory: () => readonly ToolFacts[]): boolean {
  return (tool.on || isNamed(limits, tool.name)) && permits(limits, tool.name, inventory);
}

/** Whether the limits hold anything back. */
export const narrows = (limits: readonly Limit[]): boolean =>
  limits.some((limit) => !selects(limit, "*") || limit.some((selector) => !selector.allow));

/** The ceiling that a role sets: its limits, and no tool that is off under it. Without a role, what Pi has on. */
export function ceilingOf(
  agent: { role: string; limits: Limit[]; allowedRoles?: Selector[] } | undefined,
  inventory: readonly ToolFacts[],
): Ceiling {
  const limits = agent?.limits ?? [];
  const readsFreely = !narrows(limits) && inventory.some(({ name, on }) => name === "read" && on);
  const isWithin = ({ name, on, withdrawn }: ToolFacts) =>
    // A gateway is switched on when an MCP server needs it, and opens nothing that the limits do not.
    GATEWAYS.includes(name) ||
    (!withdrawn && (on || isNamed(limits, name) || (readsFreely && GROUPS.read.includes(name))));
  const off = inventory.filter((tool) => !isWithin(tool)).map(({ name }) => name);
  return {
    role: agent?.role,
    limits: off.length ? [...limits, selectorsFor(false, off, agent?.role ?? "Pi")] : limits,
    allowedRoles: agent?.allowedRoles,
    narrows: narrows(limits),
  };
}

/** The scopes that a call of `tool` can use under all of `limits`. Where two overlap only in part, both are shown. */
export function scopesOf(limits: readonly Limit[], tool: string): string[] | undefined {
  return limits
    .map((limit) => grantOf(limit, tool)?.scopes)
    .reduce((a, b) => {
      if (!a || !b) return a ?? b;
      const both = a.flatMap((x) =>
        b.flatMap((y) => (covers(y, x) ? x : covers(x, y) ? y : disjoint(x, y) ? [] : `${x} & ${y}`)),
      );
      return [...new Set(both)];
    }, undefined);
}

function covers(wide: string, narrow: string): boolean {
  if (wide === narrow || (wide === "**" && !/^(\.\.|[/~])/.test(narrow))) return true;
  const [, prefix = "", space] = /^(.+?)(?:( )\*|\/\*\*)$/.exec(wide) ?? [];
  if (!prefix || isPattern(prefix) || (!space && narrow.includes(".."))) return false;
  return narrow === prefix || narrow.startsWith(prefix + (space ?? "/"));
}

function disjoint(a: string, b: string): boolean {
  const [x = "", y = ""] = [a, b].map((scope) => scope.split(/ ?[*?[{]/)[0]);
  return !x.startsWith(y) && !y.startsWith(x);
}

export const writeTool = ({ name, scopes }: { name: string; scopes?: string[] }): string[] =>
  scopes?.map((scope) => `${name}(${scope})`) ?? [name];

/** What `limits` allow of `tools` that `ceiling` does not, as a user would write it. */
export function beyond(
  limits: readonly Limit[],
  tools: readonly string[],
  ceiling: readonly Limit[],
  inventory: readonly ToolFacts[],
): string[] {
  return tools.flatMap((name) => {
    const scopes = scopesOf(limits, name);
    if (!permits(ceiling, name, () => inventory)) return writeTool({ name, scopes });
    // A scope that one limit already holds is within that limit, whatever the others add to it.
    const excess = ceiling.flatMap((limit) => {
      const allowed = grantOf(limit, name)?.scopes;
      const within = (own: string[] | undefined) => own?.every((scope) => allowed?.some((wide) => covers(wide, scope)));
      if (!allowed || limits.some((own) => within(grantOf(own, name)?.scopes))) return [];
      return writeTool({ name, scopes: scopes?.filter((scope) => !within([scope])) });
    });
    return [...new Set(excess)];
  });
}

/** `limits` and `more`, with each limit once and the role's own still first. */
export function narrowed([own = [], ...others]: readonly Limit[], more: readonly Limit[]): Limit[] {
  return [own, ...new Map([...others, ...more].map((limit) => [JSON.stringify(limit), limit])).values()];
}
