// What Pi loads: a shim that runs the bundle of src/ with Pi's own modules. Pi would compile the source file by file at
// every start. Its start screen names an index.ts after the folder, which is why the shim is here.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import Module, { createRequire, isBuiltin } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Script } from "node:vm";
import * as agent from "@mariozechner/pi-coding-agent";
import * as tui from "@mariozechner/pi-tui";
import * as typebox from "@sinclair/typebox";
import * as value from "@sinclair/typebox/value";

const PI_MODULES: Record<string, unknown> = {
  "@mariozechner/pi-coding-agent": agent,
  "@mariozechner/pi-tui": tui,
  "@sinclair/typebox": typebox,
  "@sinclair/typebox/value": value,
};

/** Nothing comes from node_modules, where js-yaml would find a JavaScript parser that we have no use for. */
function requireInBundle(name: string): unknown {
  if (name in PI_MODULES) return PI_MODULES[name];
  if (isBuiltin(name)) return createRequire(import.meta.url)(name);
  throw new Error(`pi-roles cannot import "${name}": it is neither bundled nor one of the modules that its shim has.`);
}

/**
 * Where Pi has turned on Node's compile cache, the bytecode of the functions that have run is kept in its folder. For
 * an imported file Node keeps only the top level's, and each function would be compiled again at every start.
 */
function compile(filename: string): { script: Script; saveBytecode(): void } {
  const source = readFileSync(filename, "utf8");
  const hash = source.slice("// ".length, source.indexOf("\n"));
  const folder = (Module as { getCompileCacheDir?(): string | undefined }).getCompileCacheDir?.();
  const cache = folder && join(folder, `pi-roles-${hash}`);
  const cachedData = cache && existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(source, { filename, cachedData });
  const savedSize = cachedData && !script.cachedDataRejected ? cachedData.length : 0;

  function saveBytecode(): void {
    if (!cache) return;
    try {
      const bytecode = script.createCachedData();
      if (bytecode.length <= savedSize) return;
      writeFileSync(`${cache}.${process.pid}`, bytecode);
      renameSync(`${cache}.${process.pid}`, cache);
    } catch {
      // Without the cache, the next start is only slower.
    }
  }
  return { script, saveBytecode };
}

const inPackage = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

// A checkout has the bundler, which keeps the bundle current. A packed copy has only the bundle.
const bundler = inPackage("scripts/bundle.js");
const bundle = existsSync(bundler) ? await (await import(bundler)).currentBundle() : inPackage("dist/packed/index.js");

const { script, saveBytecode } = compile(bundle);
const run = script.runInThisContext();
const built: typeof import("../../src/index.ts") = run(requireInBundle, bundle, pathToFileURL(bundle).href);

export default function piRoles(pi: agent.ExtensionAPI): void {
  built.default(pi, import.meta.url, require);
  pi.on("session_shutdown", saveBytecode);
}
