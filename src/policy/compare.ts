// What one policy allows beyond another. Switches, resumes, replays and ceilings all ask this.
import { SANDBOX, type ToolRule } from "../role/rules.ts";
import { GROUPS } from "../role/tools.ts";
import {
  combine,
  holdsReadBack,
  overlay,
  type Regions,
  regionsOf,
  regionsUnder,
  workingTools,
  writeRegion,
} from "./access.ts";
import { isStricter, type Policy, permits, readExceptions, withCaps } from "./policy.ts";
import { mayWriteProtected, NOTHING_NAMED, protects } from "./protected.ts";

/**
 * What `after` gains over `before`, as rules that a user would write. With `lateTools`, a pattern also stands for the
 * tools that may yet be registered under it: `mcp__tracker__*` is a gain before that server has connected.
 */
export function compare(before: Policy, after: Policy, { lateTools = false } = {}): string[] {
  const tools = after.tools();
  const names = workingTools(after.lists, tools).map(({ name }) => name);
  const gains = [...names, ...(lateTools ? latePatterns(before, after) : [])].flatMap((name) => [
    ...excessOver(regionsUnder(before.lists, name, tools), regionsUnder(after.lists, name, tools), name),
    ...(GROUPS.write.includes(name) ? protectedExcess(before, after, name) : []),
    ...(name === "grep" ? excessOver(grepsReach(before), grepsReach(after), name) : []),
    ...(name === "bash" && stopsAsking(before, after) ? [`bash(${SANDBOX})`] : []),
  ]);
  return [...new Set(gains)];
}

const grepsReach = ({ lists }: Policy): Regions =>
  combine(lists.map((list) => regionsOf(readExceptions(list), "read")));

/** A line in the sandbox is asked about while `read` is held back. */
function stopsAsking(before: Policy, after: Policy): boolean {
  const isAsked = ({ lists }: Policy) => lists.some(holdsReadBack);
  const usesSandbox = ({ lists, tools }: Policy) =>
    regionsUnder(lists, "bash", tools()).some(({ verdict }) => verdict === "sandbox");
  return isAsked(before) && !isAsked(after) && usesSandbox(before) && usesSandbox(after);
}

function excessOver(before: Regions, after: Regions, tool: string): string[] {
  return overlay(after, before)
    .filter(({ a, b }) => isStricter(b.verdict, a.verdict))
    .map(({ a, b, scopes }) => writeRegion(tool, b.scopes.length ? { ...a, scopes } : a));
}

/** `write(.pi/**)` is a gain over `write(**)`, which does not reach a protected path. */
function protectedExcess(before: Policy, after: Policy, tool: string): string[] {
  const opens = (rule: ToolRule) => mayWriteProtected(rule, after.surroundings);
  const names = (rule: ToolRule) =>
    rule.scope !== undefined && (rule.allow || rule.ask) && rule.patterns.includes(tool);
  if (!after.lists.flatMap(withCaps).some((rule) => names(rule) && opens(rule))) return [];
  const onProtected = ({ lists }: Policy) =>
    combine(
      lists.map((list) =>
        protects(list, after.tools) ? regionsOf([NOTHING_NAMED, ...list], tool, opens) : regionsOf(list, tool),
      ),
    );
  return excessOver(onProtected(before), onProtected(after), tool);
}

function latePatterns(before: Policy, after: Policy): string[] {
  const registered = new Set(after.tools().map(({ name }) => name.toLowerCase()));
  const patterns = [...after.lists, ...before.lists].flatMap(withCaps).flatMap((rule) => rule.patterns);
  return [...new Set(["*", ...patterns])].filter(
    (name) => !registered.has(name) && name !== "powershell" && permits(after.lists, name, after.tools),
  );
}
