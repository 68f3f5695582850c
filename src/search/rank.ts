// BM25 ranking of things that have a name and a description, on minisearch.
import MiniSearch from "minisearch";
import { excerpt, termsOf } from "./words.ts";

export interface Described {
  name: string;
  description: string;
}

export const BM25 = { k: 1.3, b: 0.75, d: 0 };
const QUERY_TERMS = 100;

export const queryTerms = (query: string): string[] => [...new Set(termsOf(excerpt(query)))].slice(0, QUERY_TERMS);

/** The name counts twice. */
export const summaryOf = ({ name, description }: Described): string => `${name} ${name} ${description.slice(0, 2000)}`;

/** BM25's weight for a term that `holders` of `all` texts have. */
export const rarity = (holders: number, all: number): number => Math.log(1 + (all - holders + 0.5) / (holders + 0.5));

/** One text for each item, by the item's position. */
export class TextIndex {
  readonly #index = new MiniSearch<{ id: number; terms: string }>({
    fields: ["terms"],
    tokenize: (terms) => (terms ? terms.split(" ") : []),
    processTerm: (term) => term,
    searchOptions: { bm25: BM25 },
  });
  readonly #hits = new Map<string, [position: number, score: number][]>();
  readonly #weight: number;

  constructor(texts: readonly string[] = [], weight = 1) {
    this.#weight = weight;
    for (const text of texts) this.add(termsOf(text));
  }

  add(terms: readonly string[]): void {
    this.#index.add({ id: this.#index.documentCount, terms: terms.join(" ") });
  }

  /** Terms are looked up one by one: minisearch would multiply a score by the number of terms matched. */
  hits(term: string): [position: number, score: number][] {
    if (this.#hits.size > 20_000) this.#hits.clear();
    const hits =
      this.#hits.get(term) ??
      this.#index.search(term).map(({ id, score }): [number, number] => [id, score * this.#weight]);
    this.#hits.set(term, hits);
    return hits;
  }
}

/** The items that hold any of `terms`, with their summed scores, the best first. */
export function rank<T>(
  items: readonly T[],
  terms: readonly string[],
  indexes: readonly TextIndex[],
): { item: T; score: number }[] {
  const scores = new Float64Array(items.length);
  for (const index of indexes) {
    for (const term of terms)
      for (const [position, score] of index.hits(term)) scores[position] = (scores[position] ?? 0) + score;
  }
  return items
    .map((item, position) => ({ item, score: scores[position] ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}

/** The items that fit `query`, the best first, and then those whose name only contains it. */
export function search<T extends Described>(items: readonly T[], query: string): T[] {
  const ranked = rank(items, queryTerms(query), [new TextIndex(items.map(summaryOf))]).map(({ item }) => item);
  const fragment = query.trim().toLowerCase();
  return [...new Set([...ranked, ...items.filter(({ name }) => name.toLowerCase().includes(fragment))])];
}
