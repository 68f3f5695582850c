// Which skills fit a prompt well enough to be named to the model, and the line that names them.
import type { Match, SkillIndex } from "./skill-index.ts";
import type { SearchableSkill } from "./skill-text.ts";
import { queryTerms } from "./words.ts";

const MOST_HINTS = 3;

/** A prompt of only these words steers work that is under way, and asks for nothing new. They are stems. */
const ROUTINE = new Set(
  `continu go ahead proce carri keep try retri run rerun test build fix commit push check stop undo done next good great
  fine look work fail pass error chang file code`.split(/\s+/),
);

/** The fit at which about one prompt in ten gets a hint when no skill is meant. More skills give more chance fits. */
export function cutoffFor(skillCount: number): number {
  // The curve was fitted at 10, 40, 150 and 507 skills, and is level outside that range.
  const count = Math.min(Math.max(skillCount, 10), 500);
  return 1.52 + 0.09 * Math.log(count / 10) ** 1.5;
}

/** Up to three skills worth naming for `prompt`, leaving out those that the model sees anyway. */
export function hintsFor(
  index: SkillIndex,
  installed: readonly SearchableSkill[],
  prompt: string,
  isListed: (skill: SearchableSkill) => boolean,
): SearchableSkill[] {
  if (installed.every((skill) => skill.disableModelInvocation || isListed(skill))) return [];
  return chooseHints(index.rank(installed, prompt), prompt, isListed, cutoffFor(installed.length));
}

/** The skills that the prompt names, and then the best of `matches` if they reach the cut-off. */
export function chooseHints(
  matches: readonly Match[],
  prompt: string,
  isListed: (skill: SearchableSkill) => boolean,
  cutoff: number,
): SearchableSkill[] {
  const chosen = new Set(matches.filter(({ heldAs }) => heldAs === "name"));
  const [best] = matches;
  if (best && best.fit >= cutoff && !isRoutine(prompt)) {
    // Runners-up ride along with a hidden best fit. Beside a listed one they must earn their place.
    const needed = isListed(best.skill) ? Math.max(cutoff, 0.9 * best.fit) : 0.35 * best.fit;
    for (const match of matches.slice(0, MOST_HINTS)) if (match.fit >= needed) chosen.add(match);
  }
  return [...chosen]
    .filter(({ skill }) => !isListed(skill))
    .slice(0, MOST_HINTS)
    .sort((a, b) => b.fit - a.fit)
    .map(({ skill }) => skill);
}

function isRoutine(prompt: string): boolean {
  const terms = queryTerms(prompt);
  return terms.length < 2 || terms.every((term) => ROUTINE.has(term));
}

export const hintLine = (names: readonly string[]): string =>
  `Unlisted skills that may fit (load_skill): ${names.join(", ")}`;
