// Warnings for skills and tools that a role names and this Pi does not have. They are worked out apart from the
// preparation, because extensions add skills and tools after a conversation starts.

import { applies, pick, type Selector } from "../role/selectors.ts";
import { canSuggest, didYouMean, nearest, type Problem, warning } from "../util/errors.ts";
import type { Inventory, PreparedAgent } from "./prepare.ts";

/** `expected` says whether a tool should be there: not so if a flag removed it, or its MCP server may yet connect. */
export function unmatched(
  agent: Pick<PreparedAgent, "skillSelectors" | "limits">,
  { skills, tools }: Pick<Inventory, "skills" | "tools">,
  expected: (tool: string) => boolean,
): Problem[] {
  const isSpecific = ({ text, patterns, path }: Selector) =>
    path && patterns.length > 0 && text !== "*" && !text.startsWith("group:");
  const missingSkills = agent.skillSelectors.filter(
    (selector) => isSpecific(selector) && !pick([{ ...selector, allow: true }], skills).size,
  );
  const missingTools = (agent.limits[0] ?? []).filter(
    (selector) =>
      isSpecific(selector) &&
      selector.allow &&
      selector.patterns.every(expected) &&
      !tools.some(({ name }) => applies(selector, name.toLowerCase())),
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
