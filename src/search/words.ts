// Text to search terms: split into words, in scripts without spaces too, less stop words, and stemmed.
import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  `a about after again all also am an and any are as at be because been before being both but by can could d did do does
  doing don down each else for from further get got had has have having he help her here him his how i if in into is it
  its just let like ll m may me might more most much must my need no nor not now of off ok okay on once one only or other
  our out over own please re s same she should so some such sure t than thank thanks that the their them then there these
  they this those through to too under until up us use used uses using ve very want was we were what when where whether
  which while who whom why will with would yes you your
  的 了 是 在 和 与 或 我 你 他 它 们 这 那 个 一个 一下 请 把 帮 帮我 吗 吧 の を に は が と で て た も し ます です ください`.split(
    /\s+/,
  ),
);

const QUERY_WORDS = 100;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

/** Text in the form in which it is compared. */
export const fold = (text: string): string => text.normalize("NFKC").toLowerCase();

/** Every word of `text`, in order. */
export function split(text: string): string[] {
  const folded = fold(text);
  // The patterns for all scripts take milliseconds to compile, which the first prompt would wait for.
  if (!/[^\s -~\u2010-\u2027]/.test(folded)) return folded.match(/[a-z0-9]{1,200}(?:\+\+|#(?!\w))?/g) ?? [];
  const runs = folded.match(/[\p{L}\p{N}\p{M}]{1,200}(?:\+\+|#(?!\w))?/gu) ?? [];
  if (!UNSPACED.test(folded)) return runs;
  // The segmenter is many times slower than a regular expression, so it sees only the runs that need it.
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  return runs.flatMap((run) =>
    UNSPACED.test(run) ? Array.from(segmenter.segment(run), ({ segment }) => segment) : run,
  );
}

/** Every word's stem, in order, for matching phrases. */
export const stemsOf = (text: string): string[] => split(text).map(stemmer);

export const isStopWord = (word: string): boolean => STOP_WORDS.has(word);

export const wordsOf = (text: string): string[] => split(text).filter((word) => !isStopWord(word));

/** The distinct stems that say what a query is about. */
export const queryTerms = (query: string): string[] => [
  ...new Set([...new Set(wordsOf(excerpt(query)))].slice(0, QUERY_WORDS).map(stemmer)),
];

/** The terms that follow one another in a query, stop words aside: "sign the contract" has "sign contract". */
export function queryPairs(query: string): Set<string> {
  const terms = wordsOf(excerpt(query)).slice(0, QUERY_WORDS).map(stemmer);
  return new Set(terms.flatMap((term, at) => (at && term !== terms[at - 1] ? `${terms[at - 1]} ${term}` : [])));
}

/** The start and end of a long prompt, which is where people write; the middle is what they pasted. */
export const excerpt = (text: string, each = 4000): string =>
  text.length > 2 * each ? `${text.slice(0, each)}\n${text.slice(-each)}` : text;

/** A few plain words of `text`, in alphabetical order. Anything with a digit in it, or long, may be a secret. */
export function keywordsOf(text: string): string[] {
  const plain = excerpt(text)
    .split(/\s+/)
    .filter((word) => !/[\d_=/@]/.test(word));
  return [...new Set(wordsOf(plain.join(" ")))]
    .filter((word) => word.length > 1 && word.length <= 20)
    .slice(0, 12)
    .sort();
}

export function tally(words: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}
