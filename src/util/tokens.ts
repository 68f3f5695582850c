// A count of tokens for lists of names, without a tokenizer. At four characters a token it would be far out.

/** A word is a token, a long one more, and so is each mark or group of digits. About half of all hyphens are too. */
export function tokensInNames(text: string): number {
  const pieces = text.match(/[a-z]{1,11}|\d{1,3}|[^a-z\d\s-]|-(?![a-z])/gi)?.length ?? 0;
  return pieces + (text.match(/-[a-z]/gi)?.length ?? 0) * 0.3;
}

/** As many of `names` as fit in `budget` tokens, when each takes `between` more to part it from the next. */
export function namesWithin(names: readonly string[], budget: number, between = 1): string[] {
  let left = budget;
  const end = names.findIndex((name) => {
    // Rare words take more than one token each.
    left -= Math.max(tokensInNames(name), name.length / 4) + between;
    return left < 0;
  });
  return names.slice(0, end < 0 ? undefined : end);
}
