// BM25 scores for a list of texts. Without a table of every word, a query scans the texts for its own terms, which
// gives the same scores in a small part of the time that making the table takes.
import { setImmediate } from "node:timers/promises";
import { stemmer } from "stemmer";
import { cached } from "../util/memo.ts";
import { fold, isStopWord, queryPairs, queryTerms, wordsOf } from "./words.ts";

const BM25 = { k: 1.3, b: 0.75 };
const MOST_KEPT_TERMS = 20_000;
const CHARACTERS_A_STEP = 100_000;
/** Terms with more characters between them are not neighbours, whatever those are. */
const WIDEST_GAP = 30;
const WORD_END = "[a-z0-9]*(?:\\+\\+|#(?!\\w))?";

/** The texts that hold a term: position, count, position, count and so on. */
type Postings = number[];

/** All that scoring needs of the texts, in a form that can be saved, and used without being parsed. */
export interface Table {
  lengths: number[];
  /** ";deploy 0,2,7,1;lint 3,1;" says that text 0 has "deploy" twice and text 7 once, and text 3 has "lint" once. */
  terms: string;
}

/** BM25's weight for a term that `holders` of `all` texts have. */
export const rarity = (holders: number, all: number): number => Math.log(1 + (all - holders + 0.5) / (holders + 0.5));

/** Other terms, such as "größe" or "表格", are found wherever their letters occur, so no text has to be segmented. */
const isAscii = (term: string): boolean => /^[a-z0-9+#]+$/.test(term);

/** What every word with this stem starts with. A stem can end in letters that its word lacks: "happi", "file" (filing). */
const prefixOf = (stem: string): string => stem.replace(/[+#]+$/, "").replace(/(?<=.)(?:(?<=b)le?|[ei])$/, "");

/** A pattern for the words that may have one of these ASCII stems. */
const wordsLike = (terms: readonly string[]): string => `\\b(?:${terms.map(prefixOf).join("|")})${WORD_END}`;

/** Text as it is scanned. `\b` takes an underscore for a letter. */
export const scannable = (text: string): string => fold(text).replaceAll("_", " ");

export class TextIndex {
  readonly #read: () => readonly string[];
  readonly #postings = new Map<string, Postings>();
  readonly #stems = new Map<string, string>();
  #folded?: string[];
  #table?: Table;

  /** With a `table`, the texts are read only for a term that is not ASCII. */
  constructor(read: () => readonly string[], table?: Table) {
    this.#read = read;
    this.#table = table;
  }

  /** Each text's score, by position. */
  scores(terms: readonly string[]): Float64Array {
    this.#lookUp(terms);
    const lengths = this.#table?.lengths ?? this.#texts().map((text) => text.length);
    const average = lengths.reduce((sum, length) => sum + length, 0) / lengths.length;
    const scores = new Float64Array(lengths.length);
    for (const term of terms) {
      const postings = this.#postings.get(term) ?? [];
      const weight = rarity(postings.length / 2, scores.length) * (BM25.k + 1);
      for (let at = 0; at < postings.length; at += 2) {
        const position = postings[at] ?? 0;
        const count = postings[at + 1] ?? 0;
        const damping = BM25.k * (1 - BM25.b + (BM25.b * (lengths[position] ?? 0)) / average);
        scores[position] = (scores[position] ?? 0) + (weight * count) / (count + damping);
      }
    }
    return scores;
  }

  /** How many texts hold `term`. */
  holders(term: string): number {
    if (!this.#postings.has(term)) this.#lookUp([term]);
    return (this.#postings.get(term)?.length ?? 0) / 2;
  }

  /** Makes the table, in short steps so that the terminal stays alive. Later queries use it. */
  async tabulate(): Promise<Table> {
    const all = new Map<string, Postings>();
    const words = new RegExp(`\\b[a-z0-9]${WORD_END}`, "g");
    const texts = this.#texts();
    let characters = 0;
    for (const [position, text] of texts.entries()) {
      for (const word of text.match(words) ?? []) {
        const term = this.#termOf(word);
        const postings = all.get(term);
        if (postings) count(postings, position);
        else if (term) all.set(term, [position, 1]);
      }
      characters += text.length;
      if (characters > CHARACTERS_A_STEP) characters = await setImmediate(0);
    }
    const rows = Array.from(all, ([term, postings]) => `${term} ${postings}`).sort();
    this.#table = { lengths: texts.map((text) => text.length), terms: `;${rows.join(";")};` };
    this.#folded = undefined;
    this.#stems.clear();
    return this.#table;
  }

  #texts(): string[] {
    this.#folded ??= this.#read().map(scannable);
    return this.#folded;
  }

  #lookUp(terms: readonly string[]): void {
    if (this.#postings.size > MOST_KEPT_TERMS) this.#postings.clear();
    const unscanned: string[] = [];
    for (const term of terms) {
      if (this.#postings.has(term)) continue;
      if (!isAscii(term)) this.#postings.set(term, occurrences(term, this.#texts()));
      else if (this.#table) this.#postings.set(term, rowOf(term, this.#table));
      else unscanned.push(term);
    }
    if (unscanned.length) this.#scan(unscanned);
  }

  #scan(terms: readonly string[]): void {
    const found = new Map(terms.map((term): [string, Postings] => [term, []]));
    const candidates = new RegExp(wordsLike(terms), "g");
    this.#texts().forEach((text, position) => {
      for (const word of text.match(candidates) ?? []) {
        const postings = found.get(this.#termOf(word));
        if (postings) count(postings, position);
      }
    });
    for (const [term, postings] of found) this.#postings.set(term, postings);
  }

  #termOf(word: string): string {
    let term = this.#stems.get(word);
    if (term === undefined) {
      term = isStopWord(word) || word.length > 200 ? "" : stemmer(word);
      this.#stems.set(word, term);
    }
    return term;
  }
}

/** A binary search of the sorted rows, which lie between the semicolons at `low` and `high`. */
function rowOf(term: string, { terms }: Table): Postings {
  let [low, high] = [0, terms.length - 1];
  while (low < high) {
    const start = terms.lastIndexOf(";", (low + high) >> 1);
    const end = terms.indexOf(";", start + 1);
    const [found = "", postings = ""] = terms.slice(start + 1, end).split(" ");
    if (found === term) return JSON.parse(`[${postings}]`);
    if (found < term) low = end;
    else high = start;
  }
  return [];
}

const occurrences = (term: string, texts: readonly string[]): Postings =>
  texts.flatMap((text, position) => (text.includes(term) ? [position, text.split(term).length - 1] : []));

function count(postings: Postings, position: number): void {
  const last = postings.length - 1;
  if (postings[last - 1] === position) postings[last] = (postings[last] ?? 0) + 1;
  else postings.push(position, 1);
}

/** Counts how many of `query`'s pairs of neighbouring terms are neighbours in a scannable text too. */
export function pairCounter(query: string): (text: string) => number {
  const pairs = queryPairs(query);
  if (!pairs.size) return () => 0;
  const terms = [...new Set([...pairs].flatMap((pair) => pair.split(" ")))];
  const ascii = terms.filter(isAscii);
  const others = terms.filter((term) => !isAscii(term)).sort((a, b) => b.length - a.length);
  const patterns = [...others.map((term) => term.replaceAll("+", "\\+")), ...(ascii.length ? [wordsLike(ascii)] : [])];
  const candidates = new RegExp(patterns.join("|"), "g");
  const stems = new Map<string, string>();
  return (text) => {
    const found = new Set<string>();
    let [last, end] = ["", 0];
    for (const { 0: word, index } of text.matchAll(candidates)) {
      if (isStopWord(word) || word.length > 200) continue;
      const term = cached(stems, word, () => stemmer(word));
      const pair = `${last} ${term}`;
      if (index - end <= WIDEST_GAP && pairs.has(pair) && !wordsOf(text.slice(end, index)).length) found.add(pair);
      [last, end] = [term, index + word.length];
    }
    return found.size;
  };
}

export interface Described {
  name: string;
  description: string;
}

/** The name counts twice. */
export const summaryOf = ({ name, description }: Described): string => `${name} ${name} ${description.slice(0, 2000)}`;

/** The items that fit `query`, the best first, and then those whose name only contains it. */
export function search<T extends Described>(items: readonly T[], query: string): T[] {
  const scores = new TextIndex(() => items.map(summaryOf)).scores(queryTerms(query));
  const fragment = query.trim().toLowerCase();
  return items
    .map((item, position) => ({ item, score: scores[position] ?? 0 }))
    .filter(({ item, score }) => score > 0 || item.name.toLowerCase().includes(fragment))
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
