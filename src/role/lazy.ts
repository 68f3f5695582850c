// Loading on first use. A library or a file of ours costs up to milliseconds, which start-up should not pay.
import { createRequire } from "node:module";
import type levenshtein from "damerau-levenshtein";
import type matter from "gray-matter";
import type MiniSearch from "minisearch";

const load = createRequire(import.meta.url);

/** Runs `make` on the first call and gives its value from then on. */
export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

let loading: Promise<unknown> = Promise.resolve();

/** Every `import()` goes through this. Pi's loader hands out a half-run module while another import is under way. */
export function lazily<T>(importModule: () => Promise<T>): Promise<T> {
  const module = loading.then(importModule);
  loading = module.catch(() => {});
  return module;
}

export const grayMatter = once<typeof matter>(() => load("gray-matter"));
export const minimatch = once<typeof import("minimatch")>(() => load("minimatch"));
export const editDistance = once<typeof levenshtein>(() => load("damerau-levenshtein"));
export const miniSearch = once<typeof MiniSearch>(() => load("minisearch"));
