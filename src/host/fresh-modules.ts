// Loads an extension again, with module variables of its own. Pi and Node both cache modules, and a child that shared
// them would close its parent's servers at `session_shutdown`. The libraries that an extension uses stay shared.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, sep } from "node:path";
import type { ExtensionFactory } from "@mariozechner/pi-coding-agent";
import { isBelow } from "../util/paths.ts";

type Modules = Record<string, { exports: unknown } | undefined>;

/** The `require` of a file that Pi has compiled. It resolves Pi's packages to the Pi that is running. */
export interface Jiti {
  evalModule(
    source: string,
    options: { filename: string; cache: Modules; async: boolean; forceTranspile: true },
  ): unknown;
}

export function packageFolderOf(file: string): string {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder;
  }
  return dirname(file);
}

/** `inspect` sees each of the extension's own files before it runs, and may throw. */
export async function loadAfresh(
  jiti: Jiti,
  entry: string,
  inspect: (path: string) => void,
): Promise<ExtensionFactory> {
  const home = packageFolderOf(entry);
  const isOwn = (path: string) => isBelow(home, path) && !path.slice(home.length).includes(`${sep}node_modules${sep}`);
  const run = (filename: string, async: boolean) =>
    jiti.evalModule(readFileSync(filename, "utf8"), { filename, cache, async, forceTranspile: true });

  // The loader compiles TypeScript anew by itself, but leaves JavaScript to Node. It asks its cache first.
  const cache: Modules = new Proxy({} as Modules, {
    get(loaded, path: string) {
      if (loaded[path]) return loaded[path];
      if (isOwn(path)) inspect(path);
      if (!/\.[cm]?js$/.test(path)) return undefined;
      try {
        const exports = isOwn(path) ? run(path, false) : createRequire(path)(path);
        return loaded[path] ?? { exports };
      } catch {
        // A top-level `await`, for one. The loader's own way copes, or reports the error.
        delete loaded[path];
        return undefined;
      }
    },
  });
  inspect(entry);
  const module = (await run(entry, true)) as { default?: unknown };
  const factory = module.default ?? module;
  if (typeof factory !== "function") throw new Error(`${entry} no longer exports an extension`);
  return factory as ExtensionFactory;
}
