// Loads an extension again, with module variables of its own. Pi and Node both cache modules, and a child that shared
// them would close its parent's servers at `session_shutdown`. The libraries that an extension uses stay shared.
import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { runInThisContext } from "node:vm";
import type { ExtensionFactory } from "@mariozechner/pi-coding-agent";
import { isBelow } from "../util/paths.ts";

/** The `require` of a file that Pi has compiled. It resolves Pi's packages to the Pi that is running. */
export interface Jiti {
  (id: string): unknown;
  import(id: string): Promise<unknown>;
  esmResolve(id: string, options: { try: true }): string | undefined;
  transform(options: { source: string; filename: string; ts: boolean; async: boolean }): string;
  evalModule(source: string, options: { filename: string; forceTranspile: true }): unknown;
}

/** What code that jiti has compiled expects around it. */
const PARAMETERS = "exports, require, module, __filename, __dirname, jitiImport, jitiESMResolve";

export function packageFolderOf(file: string): string {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder;
  }
  return dirname(file);
}

function requireIn(jiti: Jiti, folder: string): Jiti {
  const options = { filename: join(folder, "require.cjs"), forceTranspile: true } as const;
  return (jiti.evalModule("exports.require = require;", options) as { require: Jiti }).require;
}

/**
 * `inspect` sees each of the extension's own files before it runs, and may throw. Jiti only compiles those files:
 * if it linked them too, an export would keep the value that it had when it was first read.
 */
export async function loadAfresh(
  jiti: Jiti,
  entry: string,
  inspect: (path: string) => void,
): Promise<ExtensionFactory> {
  const home = packageFolderOf(entry);
  const isOwn = (path: string) =>
    /\.[cm]?[jt]s$/.test(path) && isBelow(home, path) && !path.slice(home.length).includes(`${sep}node_modules${sep}`);
  const loaded = new Map<string, { exports: unknown }>();

  function load(filename: string, async: boolean): unknown {
    if (loaded.has(filename)) return loaded.get(filename)?.exports;
    inspect(filename);
    const module = { exports: {} };
    loaded.set(filename, module);
    const shared = requireIn(jiti, dirname(filename));
    const link = (id: string, isImport: boolean): unknown => {
      // A library is never the extension's own, and resolving one of Pi's takes milliseconds.
      const url = /^[.#]|^file:/.test(id) || isAbsolute(id) ? shared.esmResolve(id, { try: true }) : undefined;
      if (url?.startsWith("file:") && isOwn(fileURLToPath(url))) return load(fileURLToPath(url), isImport);
      return isImport ? shared.import(id) : shared(id);
    };
    const require = Object.assign((id: string) => link(id, false), shared);
    const importing = async (id: string) => link(id, true);
    const source = readFileSync(filename, "utf8");
    const code = jiti.transform({ source, filename, ts: filename.endsWith("ts"), async });
    const body = runInThisContext(`(${async ? "async " : ""}function (${PARAMETERS}) {${code}\n})`, { filename });
    const { exports } = module;
    const ran = body.call(exports, exports, require, module, filename, dirname(filename), importing, shared.esmResolve);
    return async ? ran.then(() => module.exports) : module.exports;
  }

  const module = (await load(entry, true)) as { default?: unknown };
  const factory = module.default ?? module;
  if (typeof factory !== "function") throw new Error(`${entry} no longer exports an extension`);
  return factory as ExtensionFactory;
}
