// Skills and tools that a role names and this Pi does not have. The warnings are worked out apart from the
// preparation, because extensions add skills and tools after a conversation starts.
import { type ToolFacts, type ToolRules, withCaps } from "../policy/policy.ts";
import { applies, pick, type Selector } from "../role/selectors.ts";
import { BUILT_IN_TOOLS, isKnownTool, ROLE_TOOLS } from "../role/tools.ts";
import {
  canSuggest,
  didYouMean,
  nearest,
  type Problem,
  RoleError,
  typoOf,
  UsageError,
  warning,
} from "../util/errors.ts";
import { isPattern } from "../util/patterns.ts";
import type { PreparedAgent } from "./agent.ts";
import type { Context } from "./prepare.ts";

/** `expected` says whether a tool should be there: not so if a flag removed it, or its MCP server may yet connect. */
export function unmatched(
  agent: Pick<PreparedAgent, "skillSelectors" | "limits">,
  { skills, tools }: Pick<Context, "skills" | "tools">,
  expected: (tool: string) => boolean,
): Problem[] {
  const isSpecific = ({ text, patterns, path }: Selector) =>
    path && patterns.length > 0 && text !== "*" && !text.startsWith("group:");
  const missingSkills = agent.skillSelectors.filter(
    (selector) => isSpecific(selector) && !pick([{ ...selector, allow: true }], skills).size,
  );
  const missingTools = withCaps(agent.limits[0] ?? []).filter(
    (rule) =>
      isSpecific(rule) &&
      !rule.silent &&
      // Taking away a tool that we know of and this Pi lacks is no slip.
      (rule.allow || !isKnownTool(rule.text.toLowerCase())) &&
      rule.patterns.every(expected) &&
      !tools.some(({ name }) => applies(rule, name.toLowerCase())),
  );
  const report = (kind: string, missing: Selector[], present: readonly { name: string }[]): Problem[] =>
    missing.map((selector) => {
      const names = canSuggest(present) ? present.map(({ name }) => name) : [];
      const hint = didYouMean(nearest(selector.text, names, 2));
      return warning("NO_MATCH", `no installed ${kind} matches "${selector.text}".${hint}`, selector);
    });
  const userOnly = agent.skillSelectors.flatMap((selector) => {
    const named = selector.allow && isSpecific(selector) ? [...pick([selector], skills).keys()] : [];
    if (!named.length || !named.every((skill) => skill.disableModelInvocation)) return [];
    const message = `the skill "${selector.text}" has \`disable-model-invocation\`, so the model never sees it.`;
    return warning("SKILL_HIDDEN", message, selector);
  });
  return [...report("skill", missingSkills, skills), ...userOnly, ...report("tool", missingTools, tools)];
}

/** A rule that holds back a tool one slip away from a real one would hold back nothing, so it is refused. */
export function refuseMistypedDenials(list: ToolRules, tools: readonly ToolFacts[]): void {
  for (const rule of withCaps(list)) {
    const name = rule.text.toLowerCase();
    const isPlainName = !isPattern(name) && rule.patterns[0] === name && !name.startsWith("mcp__");
    if (rule.allow || rule.silent || !isPlainName || isKnownTool(name)) continue;
    const known = [...BUILT_IN_TOOLS, ...ROLE_TOOLS, "delegate", ...tools.map((tool) => tool.name.toLowerCase())];
    const meant = known.includes(name) ? undefined : typoOf(name, known);
    if (!meant) continue;
    const message = `there is no tool "${rule.text}" to ${rule.ask ? "ask about" : "take away"}. Did you mean "${meant}"?`;
    throw new RoleError("INVALID_ROLE", message, rule);
  }
}

/** For rules that the user types, where a name that matches nothing can be put right at once. */
export function refuseMistypedNames(rules: ToolRules, tools: readonly ToolFacts[]): void {
  const names = tools.map(({ name }) => name);
  const stray = rules.find((rule) => !names.some((name) => applies(rule, name.toLowerCase())));
  if (stray) throw new UsageError(`there is no tool "${stray.text}" here.${didYouMean(nearest(stray.text, names))}`);
}
