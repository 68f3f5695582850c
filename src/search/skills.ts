// Finds skills for a query, from everything that is written about them. The index is built for the first search,
// in small steps so that the terminal stays alive. No prompt waits for it.
import { setImmediate } from "node:timers/promises";
import { perCatalogue, proseOf, type SearchableSkill } from "./prose.ts";
import { queryTerms, rank, rarity, summaryOf, TextIndex } from "./rank.ts";
import { termsOf } from "./words.ts";

const WEIGHTS = { name: 0.3, mentions: 0.3, pairs: 0.2 };
const WHEN_TO_USE = /#+ *(?:when to use|use when|triggers?)[^\n]*\n([^#]*)/i;
/** A word with a hyphen, or one that is marked as a name. Plain words are too often a skill's name by chance. */
const MENTION = /[a-z0-9]+(?:-[a-z0-9]+)+|(?<=[`:/*]|see )[a-z0-9]+/g;

const indexOf = perCatalogue(async (skills) => {
  const [purposes, bodies] = [new TextIndex(), new TextIndex()];
  const mentions = new Map(skills.map(({ name }): [string, string[]] => [name, []]));
  const sequences: string[] = [];
  for (const [position, skill] of skills.entries()) {
    const prose = proseOf(skill);
    const terms = termsOf(prose);
    purposes.add(termsOf(`${summaryOf(skill)} ${WHEN_TO_USE.exec(prose)?.[1] ?? ""}`));
    bodies.add(terms);
    sequences.push(` ${[...termsOf(summaryOf(skill)), ...terms].join(" ")} `);
    // "For a rollback, use db-restore" says what the other skill is for, in words that it may not use itself.
    for (const line of [...skill.description.split(/(?<=[.!?])\s+/), ...prose.split("\n")]) {
      const [named, second] = new Set(line.match(MENTION)?.filter((name) => name !== skill.name && mentions.has(name)));
      if (named && !second) mentions.get(named)?.push(line);
    }
    if (position % 16 === 15) await setImmediate();
  }
  const names = new TextIndex(
    skills.map(({ name }) => name),
    WEIGHTS.name,
  );
  const mentioned = new TextIndex(
    skills.map(({ name }) => mentions.get(name)?.join(" ") ?? ""),
    WEIGHTS.mentions,
  );
  return { skills, sequences, indexes: [purposes, bodies, names, mentioned] };
});

export async function searchSkills(
  installed: readonly SearchableSkill[],
  query: string,
  most: number,
): Promise<SearchableSkill[]> {
  const { skills, sequences, indexes } = await indexOf(installed);
  const terms = queryTerms(query);
  // Two words in the query's order count extra. An index of all pairs would cost more than this search for a few.
  const head = termsOf(query.slice(0, 400));
  const pairs = new Set(head.slice(1).map((term, index) => ` ${head[index]} ${term} `));
  const bonuses = new Map<SearchableSkill, number>();
  for (const pair of pairs) {
    const holders = skills.filter((_, position) => sequences[position]?.includes(pair));
    const bonus = WEIGHTS.pairs * rarity(holders.length, skills.length);
    for (const skill of holders) bonuses.set(skill, (bonuses.get(skill) ?? 0) + bonus);
  }
  return rank(skills, terms, indexes)
    .map(({ item, score }) => ({ item, score: score + (bonuses.get(item) ?? 0) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, most)
    .map(({ item }) => item);
}
