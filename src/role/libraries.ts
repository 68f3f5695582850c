// Libraries that synchronous code needs only sometimes. Each costs milliseconds to load, which a start-up
// without a role should not pay.
import { createRequire } from "node:module";
import type levenshtein from "damerau-levenshtein";
import type matter from "gray-matter";

const load = createRequire(import.meta.url);

/** Runs `make` on the first call and gives its value from then on. */
export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

export const grayMatter = once<typeof matter>(() => load("gray-matter"));
export const minimatch = once<typeof import("minimatch")>(() => load("minimatch"));
export const editDistance = once<typeof levenshtein>(() => load("damerau-levenshtein"));
