// Finds skills for a query, and decides whether a prompt fits any well enough for a hint.
import { setImmediate } from "node:timers/promises";
import { attempt, RoleError } from "../role/errors.ts";
import { once } from "../role/lazy.ts";
import { readText } from "../role/text.ts";
import { BM25, type Described, queryTerms, rank, summaryOf, TextIndex } from "./rank.ts";
import { termsOf } from "./words.ts";

export interface SearchableSkill extends Described {
  filePath: string;
  disableModelInvocation?: boolean;
}

const BODY_LENGTH = 8000;
/** Distinct terms in a typical body. */
const BODY_TERMS = 400;
/** How many of the best descriptions get their bodies read for a hint. */
const SHORTLIST = 10;
export const HINT_CUTOFF = 2.05;

/** A prompt of only these words steers work that is under way, and asks for nothing new. */
const ROUTINE = new Set(
  termsOf(
    "continue go ahead proceed carry keep going try retry run rerun test build fix commit push check stop undo done next good great fine look work fail pass error change file code",
  ),
);

/** The start of a skill's prose, without its header, code and links. */
function proseOf({ filePath }: SearchableSkill): string {
  const text = attempt(() => readText(filePath));
  if (text instanceof RoleError) return "";
  return text
    .slice(0, 4 * BODY_LENGTH)
    .replace(/^---\n[\s\S]*?\n---|```[\s\S]*?```|https?:\/\/\S+/g, "")
    .slice(0, BODY_LENGTH);
}

class SkillFinder<T extends SearchableSkill> {
  readonly #skills: readonly T[];
  readonly #summaries = once(() => new TextIndex(this.#skills.map(summaryOf)));
  readonly #bodyTerms = new Map<T, Map<string, number>>();

  constructor(skills: readonly T[]) {
    this.#skills = skills.filter((skill) => !skill.disableModelInvocation);
  }

  /** Built for the first search, in small steps so that the terminal stays alive. No prompt waits for it. */
  readonly #bodies = once(async () => {
    const index = new TextIndex();
    for (const [position, skill] of this.#skills.entries()) {
      index.add(proseOf(skill));
      if (position % 16 === 15) await setImmediate();
    }
    return index;
  });

  async search(query: string, most: number): Promise<T[]> {
    const ranked = rank(this.#skills, queryTerms(query), [this.#summaries(), await this.#bodies()]);
    return ranked.slice(0, most).map(({ item }) => item);
  }

  /**
   * The best skills for a prompt, with a fit that means the same in a small and a large catalogue: the score, in
   * units of the rarest term's weight, over the square root of all that the prompt's terms weigh.
   */
  fits(prompt: string): { skill: T; fit: number }[] {
    const terms = queryTerms(prompt);
    if (terms.length < 2 || terms.every((term) => ROUTINE.has(term))) return [];
    const weightAt = (holders: number) => Math.log(1 + (this.#skills.length - holders + 0.5) / (holders + 0.5));
    const weights = terms.map((term) => weightAt(this.#summaries().hits(term).length));
    const rarest = weightAt(1);
    const scale = Math.sqrt(rarest * weights.reduce((sum, weight) => sum + Math.min(weight, rarest), 0));

    return rank(this.#skills, terms, [this.#summaries()])
      .slice(0, SHORTLIST)
      .map(({ item: skill, score }) => {
        const counts = this.#termsIn(skill);
        const damping = BM25.k * (1 - BM25.b + (BM25.b * counts.size) / BODY_TERMS);
        const inBody = terms.reduce((sum, term, index) => {
          const count = counts.get(term) ?? 0;
          return sum + ((weights[index] ?? 0) * count * (BM25.k + 1)) / (count + damping);
        }, 0);
        return { skill, fit: (score + inBody / 2) / scale };
      })
      .sort((a, b) => b.fit - a.fit);
  }

  /** Up to three skills worth naming for `prompt`, leaving out those that the model sees anyway. */
  hints(prompt: string, isListed: (skill: T) => boolean, cutoff = HINT_CUTOFF): T[] {
    const fits = this.fits(prompt).slice(0, 3);
    const [best] = fits;
    if (!best || best.fit < cutoff) return [];
    // Runners-up ride along with a hidden best fit. Beside a listed one they must earn their place.
    const needed = isListed(best.skill) ? Math.max(cutoff, 0.9 * best.fit) : 0.6 * best.fit;
    return fits.filter(({ skill, fit }) => fit >= needed && !isListed(skill)).map(({ skill }) => skill);
  }

  #termsIn(skill: T): Map<string, number> {
    const counts = this.#bodyTerms.get(skill) ?? new Map<string, number>();
    if (!this.#bodyTerms.has(skill))
      for (const term of termsOf(proseOf(skill))) counts.set(term, (counts.get(term) ?? 0) + 1);
    this.#bodyTerms.set(skill, counts);
    return counts;
  }
}

const finders = new WeakMap<object, unknown>();

/** The finder for this very array of skills, made on first use. */
export function skillFinder<T extends SearchableSkill>(skills: readonly T[]): SkillFinder<T> {
  if (!finders.has(skills)) finders.set(skills, new SkillFinder(skills));
  return finders.get(skills) as SkillFinder<T>;
}
