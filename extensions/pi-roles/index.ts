// What Pi loads: a shim that runs the bundle of src/ with Pi's own modules. Pi would compile the source file by file at
// every start. Its start screen names an index.ts after the folder, which is why the shim is here.
import Module, { createRequire, isBuiltin } from "node:module";
import * as agent from "@mariozechner/pi-coding-agent";
import * as tui from "@mariozechner/pi-tui";
import * as typebox from "@sinclair/typebox";
import * as value from "@sinclair/typebox/value";
import type { Jiti } from "../../src/host/fresh-modules.ts";

interface Contents {
  build: string;
  parts: Record<string, { start: number; end: number; line: number; hash: string }>;
}

const PI_MODULES: Record<string, unknown> = {
  "@mariozechner/pi-coding-agent": agent,
  "@mariozechner/pi-tui": tui,
  "@sinclair/typebox": typebox,
  "@sinclair/typebox/value": value,
};

// An `import` would go through Pi's loader and Node's, which takes a tenth of a millisecond each.
const nodeRequire = createRequire(import.meta.url);
const { existsSync, readFileSync, renameSync, writeFileSync }: typeof import("node:fs") = nodeRequire("node:fs");
const { join }: typeof import("node:path") = nodeRequire("node:path");
const { fileURLToPath, pathToFileURL }: typeof import("node:url") = nodeRequire("node:url");
const { Script }: typeof import("node:vm") = nodeRequire("node:vm");

const inPackage = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

// A checkout has the bundler, which keeps the bundle current. A packed copy has only the bundle.
const bundler = inPackage("scripts/bundle.cjs");
const filename: string = existsSync(bundler)
  ? await nodeRequire(bundler).currentBundle()
  : inPackage("dist/packed/index.js");

// Read whole, so that an update cannot take a part away from a running Pi. scripts/build.js has the format.
const file = readFileSync(filename);
const bodyAt = file.indexOf("\n") + 1;
const { build, parts }: Contents = JSON.parse(file.toString("latin1", "// ".length, bodyAt));
const loaded = new Map<string, { exports: object; saveBytecode(): void }>();

/** Nothing comes from node_modules, where js-yaml would find a JavaScript parser that we have no use for. */
function requireInBundle(name: string): unknown {
  if (name in PI_MODULES) return PI_MODULES[name];
  if (isBuiltin(name)) return nodeRequire(name);
  const [part = name, module] = name.split("#");
  return module ? new Proxy({}, { get: (_, key) => Reflect.get(load(part), module)[key] }) : load(part);
}

function load(name: string): object {
  const [known, part] = [loaded.get(name), parts[name]];
  if (known) return known.exports;
  if (!part) throw new Error(`pi-roles cannot import "${name}": it is neither bundled nor a module that its shim has.`);
  const source = file.toString("latin1", bodyAt + part.start, bodyAt + part.end);
  const { script, saveBytecode } = compile(source, part);
  const exports = script.runInThisContext()(requireInBundle, filename, pathToFileURL(filename).href);
  loaded.set(name, { exports, saveBytecode });
  return exports;
}

/**
 * Where Pi has turned on Node's compile cache, the bytecode of the functions that have run is kept in its folder. For
 * an imported file Node keeps only the top level's, and each function would be compiled again at every start.
 */
function compile(source: string, { hash, line }: { hash: string; line: number }) {
  const folder = (Module as { getCompileCacheDir?(): string | undefined }).getCompileCacheDir?.();
  const cache = folder && join(folder, `pi-roles-${hash}`);
  const cachedData = cache && existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(source, { filename, lineOffset: line, cachedData });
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

const built = load("./index.js") as typeof import("../../src/index.ts");

export default function piRoles(pi: agent.ExtensionAPI): void {
  built.default(pi, { entry: import.meta.url, jiti: require as unknown as Jiti, build });
  pi.on("session_shutdown", () => {
    for (const { saveBytecode } of loaded.values()) saveBytecode();
  });
}
