// A count of tokens for lists of names, without a tokenizer.

/** Names are short words and marks, each about one token. Four characters a token would count too few. */
export const tokensInNames = (text: string): number =>
  text.match(/[a-z]{1,9}|\d{1,3}|[^a-z\d\s-]|-(?![a-z])/gi)?.length ?? 0;

/** As many of `names` as fit in `budget` tokens, with a separator between them. */
export function namesWithin(names: readonly string[], budget: number): string[] {
  let left = budget;
  const end = names.findIndex((name) => {
    // Rare words take more than one token, and so may a hyphen.
    left -= Math.max(tokensInNames(name), name.length / 4) + 1;
    return left < 0;
  });
  return names.slice(0, end < 0 ? undefined : end);
}
