// Work put off until first use. A library or a file of ours costs up to milliseconds, which start-up should not pay.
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

/** What `store` holds for `key`, which `make` supplies the first time. */
export function cached<Key, Value extends NonNullable<unknown>>(
  store: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => NoInfer<Value>,
): Value {
  let value = store.get(key);
  if (value === undefined) {
    value = make();
    store.set(key, value);
  }
  return value;
}

let loading: Promise<unknown> = Promise.resolve();

type Deferred<Fn> = Fn extends (...args: infer Args) => infer Result
  ? (...args: Args) => Promise<Awaited<Result>>
  : never;

/**
 * The function `name` of a module that is imported at its first call. Every `import()` goes through here, one at a
 * time: Pi's loader hands out a half-run module while another import is under way.
 */
export function deferred<Module, Name extends keyof Module>(
  importModule: () => Promise<Module>,
  name: Name,
): Deferred<Module[Name]> {
  const module = once(() => {
    const imported = loading.then(importModule);
    loading = imported.catch(() => {});
    return imported;
  });
  const call = async (...args: unknown[]) => ((await module())[name] as (...args: unknown[]) => unknown)(...args);
  return call as Deferred<Module[Name]>;
}

export const grayMatter = once<typeof matter>(() => load("gray-matter"));
export const minimatch = once<typeof import("minimatch")>(() => load("minimatch"));
export const editDistance = once<typeof levenshtein>(() => load("damerau-levenshtein"));
export const miniSearch = once<typeof MiniSearch>(() => load("minisearch"));
