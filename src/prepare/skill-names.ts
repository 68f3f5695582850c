// The skills that a role does not list, by name alone. A model picks the right one from bare names nearly every time,
// at a few tokens each.
import { applies, type Selector } from "../role/selectors.ts";
import { cached } from "../util/memo.ts";
import { oneLine } from "../util/text.ts";
import { namesWithin, tokensInNames } from "../util/tokens.ts";
import type { SkillFacts } from "./prepare.ts";

const MOST_TOKENS = 800;

/** Those that are neither listed nor taken away by a `!x` of the role's. */
export function unlistedSkills<T extends SkillFacts>(
  selectors: readonly Selector[],
  skills: readonly T[],
  listed: readonly T[],
): T[] {
  const isListed = new Set(listed);
  // A role without `skills` has a `!*` that nobody wrote.
  const written = selectors.filter(({ from }) => from);
  const isTakenAway = ({ name }: T) =>
    written.findLast((selector) => applies(selector, name.toLowerCase()))?.allow === false;
  const mayBeTakenAway = written.some(({ allow }) => !allow);
  return skills.filter(
    (skill) => !isListed.has(skill) && !skill.disableModelInvocation && !(mayBeTakenAway && isTakenAway(skill)),
  );
}

export interface NameLine {
  text: string;
  /** How many skills it gives by their own name. */
  named: number;
}

/** Spaces part the names, since a comma would be a token of its own. Large families fold into `prefix-* (count)`. */
export function nameLine(skills: readonly { name: string }[]): NameLine {
  const families = new Map<string, string[]>();
  for (const name of skills.map((skill) => oneLine(skill.name, 64).replace(/[ <]/g, "_")).sort())
    cached(families, /^[^-]*-/.exec(name)?.[0] ?? name, () => []).push(name);

  let tokens = tokensInNames([...families.values()].flat().join(" "));
  const folded = new Map<string, string>();
  for (const [prefix, names] of [...families].sort((a, b) => b[1].length - a[1].length)) {
    const pattern = `${prefix}* (${names.length})`;
    const saved = tokensInNames(names.join(" ")) - tokensInNames(pattern);
    if (tokens <= MOST_TOKENS || names.length < 2) break;
    if (saved <= 0) continue;
    folded.set(prefix, pattern);
    tokens -= saved;
  }
  const entries = [...families].flatMap(([prefix, names]) => folded.get(prefix) ?? names);
  const patterns = new Set(folded.values());
  // If that is still too much, the families are kept first: they stand for the most skills.
  const kept = new Set(
    tokens <= MOST_TOKENS
      ? entries
      : namesWithin([...patterns, ...entries.filter((entry) => !patterns.has(entry))], MOST_TOKENS - 10, 0),
  );
  const more = kept.size < entries.length ? " and more (search for them)" : "";
  return {
    text: entries.filter((entry) => kept.has(entry)).join(" ") + more,
    named: [...kept].filter((entry) => !patterns.has(entry)).length,
  };
}
