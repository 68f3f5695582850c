// Ranks the installed skills for a query, from everything that is written about them. Search and hints share the
// ranking, and one index serves a process: the main agent and its subagents.
import { cached, once } from "../util/memo.ts";
import { type SavedTables, savedTables } from "./saved-tables.ts";
import { proseOf, type SearchableSkill, TEXT_KINDS, type TextKind, textsOf } from "./skill-text.ts";
import { pairCounter, rarity, scannable, summaryOf, TextIndex } from "./text-index.ts";
import { excerpt, fold, isStopWord, queryTerms, split } from "./words.ts";

const WEIGHTS: Record<TextKind, number> = { purpose: 1, body: 0.7, name: 0.3, mentions: 0.3 };
/** Long queries score more by chance. This power of a query's weight evens that out. */
const LENGTH_POWER = 0.55;
/** So many of the best matches are read for the query's pairs of words. An index of all pairs would be slow to load. */
const LEADERS = 6;
/** So many of the best matches count as suiting the query. */
const SUITING = 3;
/** What the first shared pair adds to a fit. Words that stand together in both texts are seldom shared by chance. */
const PAIR_FIT = 0.3;
/** In a query of so few terms, every word is meant. */
const FEW_TERMS = 5;

const IDENTITY = ["name", "description", "filePath", "disableModelInvocation"] as const;

export interface Match {
  skill: SearchableSkill;
  /** The score, scaled to mean about the same for short and long queries, and for few and many skills. */
  fit: number;
  /** How the query holds the skill's name: as a `name`, or as a `word` that may be there by chance. */
  heldAs?: "name" | "word";
}

export class SkillIndex {
  readonly #agentDir?: string;
  #installed: readonly SearchableSkill[] = [];
  #ranker?: Ranker;

  /** The index is saved under `agentDir`, Pi's own folder. Without one it lasts as long as the process. */
  constructor(agentDir?: string) {
    this.#agentDir = agentDir;
  }

  /** The skills that fit `query` at all, the best fit first. */
  rank(installed: readonly SearchableSkill[], query: string): Match[] {
    if (!this.#ranker || !isSame(installed, this.#installed)) {
      const skills = installed.filter((skill) => !skill.disableModelInvocation);
      this.#ranker = new Ranker(skills, this.#agentDir ? savedTables(this.#agentDir, skills) : undefined);
    }
    this.#installed = installed;
    return this.#ranker.rank(query);
  }

  /** The `most` best skills for `query`. Those whose names it holds are among them. */
  search(installed: readonly SearchableSkill[], query: string, most: number): SearchableSkill[] {
    const matches = this.rank(installed, query);
    const named = matches.filter(({ heldAs }) => heldAs);
    const chosen = new Set([...new Set([...matches.slice(0, 1), ...named, ...matches])].slice(0, most));
    return matches.filter((match) => chosen.has(match)).map(({ skill }) => skill);
  }

  /** If a query had to scan the skills' files, indexes them for later queries and processes. Call it when none waits. */
  async save(): Promise<void> {
    await this.#ranker?.save();
  }
}

/** By value, since Pi copies the skills for each prompt. */
const isSame = (these: readonly SearchableSkill[], those: readonly SearchableSkill[]): boolean =>
  these === those ||
  (these.length === those.length &&
    these.every((skill, position) => IDENTITY.every((key) => skill[key] === those[position]?.[key])));

const byFit = (a: Match, b: Match): number => b.fit - a.fit;

/** A name as it comes in a line of words: " sql tuning ". */
const phraseOf = ({ name }: SearchableSkill): string => ` ${name.toLowerCase().replace(/[-_.:]/g, " ")} `;

/** The indexes of one list of skills. */
class Ranker {
  readonly #skills: readonly SearchableSkill[];
  readonly #phrases: string[];
  readonly #indexes: Record<TextKind, TextIndex>;
  /** The texts of the skills that have been among the leaders. */
  readonly #texts = new Map<SearchableSkill, string>();
  readonly save: () => Promise<void>;

  constructor(skills: readonly SearchableSkill[], saved?: SavedTables) {
    const tables = saved?.read();
    const texts = once(() => textsOf(skills));
    const indexOf = (kind: TextKind) => new TextIndex(() => texts()[kind], tables?.[kind]);
    this.#skills = skills;
    this.#phrases = skills.map(phraseOf);
    this.#indexes = {
      name: indexOf("name"),
      purpose: indexOf("purpose"),
      body: indexOf("body"),
      mentions: indexOf("mentions"),
    };
    this.save = once(async () => {
      if (tables) return;
      const { name, purpose, body, mentions } = this.#indexes;
      const made = {
        name: await name.tabulate(),
        purpose: await purpose.tabulate(),
        body: await body.tabulate(),
        mentions: await mentions.tabulate(),
      };
      saved?.write(made);
    });
  }

  rank(query: string): Match[] {
    const terms = queryTerms(query);
    const scores = new Float64Array(this.#skills.length);
    for (const kind of TEXT_KINDS) {
      const part = this.#indexes[kind].scores(terms);
      for (let at = 0; at < scores.length; at++) scores[at] = (scores[at] ?? 0) + WEIGHTS[kind] * (part[at] ?? 0);
    }
    const scale = this.#scaleFor(terms);
    const text = excerpt(query);
    const line = ` ${split(text).join(" ")} `;
    const matches: Match[] = [];
    this.#skills.forEach((skill, position) => {
      const phrase = this.#phrases[position] ?? "";
      const score = scores[position] ?? 0;
      const heldAs = line.includes(phrase) ? this.#howHeld(phrase.trim(), text, line, terms.length) : undefined;
      if (score || heldAs) matches.push({ skill, fit: score && score / scale, heldAs });
    });
    const pairsIn = pairCounter(query);
    for (const [place, match] of matches.sort(byFit).slice(0, LEADERS).entries()) {
      const { skill } = match;
      const written = cached(this.#texts, skill, () => scannable(`${summaryOf(skill)}\n${proseOf(skill)}`));
      match.fit += PAIR_FIT * Math.sqrt(pairsIn(written));
      // Many prompts open with "Review" or "Plan". That names a skill only if the rest of the prompt suits it too.
      if (place < SUITING && match.heldAs && line.startsWith(phraseOf(skill))) match.heldAs = "name";
    }
    return matches.sort(byFit);
  }

  /** What a score is divided by: the rarest term's weight, and more for each such weight that the query has. */
  #scaleFor(terms: readonly string[]): number {
    const all = this.#skills.length;
    const rarest = rarity(1, all);
    const weight = terms.reduce((sum, term) => sum + rarity(Math.max(1, this.#indexes.purpose.holders(term)), all), 0);
    return rarest * (weight / rarest) ** LENGTH_POWER;
  }

  /** "commit my changes" names the skill `commit`. A long prompt with "plan" somewhere in it seldom means `plan`. */
  #howHeld(name: string, text: string, line: string, termCount: number): Match["heldAs"] {
    const isMarked = line.includes(` ${name} skill `) || fold(text).includes(`\`${name}\``);
    if (isMarked || name.includes(" ")) return "name";
    if (isStopWord(name)) return undefined;
    if (termCount <= FEW_TERMS) return "name";
    const isItsOwnWord = queryTerms(name).every((term) => this.#indexes.purpose.holders(term) === 1);
    return isItsOwnWord ? "name" : "word";
  }
}
