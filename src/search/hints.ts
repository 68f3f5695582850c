// Whether a prompt fits any skill well enough for a hint. It must answer at once, so it ranks by description and
// reads the bodies of a shortlist only.
import { perCatalogue, proseOf, type SearchableSkill } from "./prose.ts";
import { BM25, queryTerms, rank, rarity, summaryOf, TextIndex } from "./rank.ts";
import { tally, termsOf } from "./words.ts";

export const HINT_CUTOFF = 2.1;
const SHORTLIST = 10;
/** Distinct terms in a typical body. */
const BODY_TERMS = 400;

/** A prompt of only these words steers work that is under way, and asks for nothing new. */
const ROUTINE = new Set(
  termsOf(
    "continue go ahead proceed carry keep going try retry run rerun test build fix commit push check stop undo done next good great fine look work fail pass error change file code",
  ),
);

const indexOf = perCatalogue((skills) => ({ skills, summaries: new TextIndex(skills.map(summaryOf)) }));
const bodyTerms = new WeakMap<SearchableSkill, Map<string, number>>();

/** Up to three skills worth naming for `prompt`, leaving out those that the model sees anyway. */
export function hintsFor(
  installed: readonly SearchableSkill[],
  prompt: string,
  isListed: (skill: SearchableSkill) => boolean,
  cutoff = HINT_CUTOFF,
): SearchableSkill[] {
  const terms = queryTerms(prompt);
  if (terms.length < 2 || terms.every((term) => ROUTINE.has(term))) return [];
  const fits = fitsFor(installed, terms).slice(0, 3);
  const [best] = fits;
  if (!best || best.fit < cutoff) return [];
  // Runners-up ride along with a hidden best fit. Beside a listed one they must earn their place.
  const needed = isListed(best.skill) ? Math.max(cutoff, 0.9 * best.fit) : 0.6 * best.fit;
  return fits.filter(({ skill, fit }) => fit >= needed && !isListed(skill)).map(({ skill }) => skill);
}

/**
 * The best skills, with a fit that means the same in a small and a large catalogue: the score, in units of the
 * rarest term's weight, over the square root of all that the prompt's terms weigh.
 */
function fitsFor(installed: readonly SearchableSkill[], terms: string[]): { skill: SearchableSkill; fit: number }[] {
  const { skills, summaries } = indexOf(installed);
  const weights = terms.map((term) => rarity(summaries.hits(term).length, skills.length));
  const rarest = rarity(1, skills.length);
  const scale = Math.sqrt(rarest * weights.reduce((sum, weight) => sum + Math.min(weight, rarest), 0));
  return rank(skills, terms, [summaries])
    .slice(0, SHORTLIST)
    .map(({ item: skill, score }) => {
      const counts = termsIn(skill);
      const damping = BM25.k * (1 - BM25.b + (BM25.b * counts.size) / BODY_TERMS);
      const inBody = terms.reduce((sum, term, index) => {
        const count = counts.get(term) ?? 0;
        return sum + ((weights[index] ?? 0) * count * (BM25.k + 1)) / (count + damping);
      }, 0);
      return { skill, fit: (score + inBody / 2) / scale };
    })
    .sort((a, b) => b.fit - a.fit);
}

function termsIn(skill: SearchableSkill): Map<string, number> {
  const counts = bodyTerms.get(skill) ?? tally(termsOf(proseOf(skill)));
  bodyTerms.set(skill, counts);
  return counts;
}
