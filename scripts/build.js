// Bundles src/ and its libraries. The bundle imports nothing of Pi's: its `load` is given those modules by the shim.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const WEEK = 7 * 24 * 60 * 60 * 1000;

/** What the shim hands over. */
const PI_MODULES = [
  "@mariozechner/pi-coding-agent",
  "@mariozechner/pi-tui",
  "@sinclair/typebox",
  "@sinclair/typebox/value",
];

/**
 * Stands in for one of Pi's modules. As CommonJS, it makes a name that an older Pi lacks undefined. The names are
 * inherited because esbuild copies a module's own properties for each file that imports it.
 */
const standIn = (name) => `module.exports = Object.create(require("pi-roles:given")["${name}"]);`;

/** Modules that exist only in the bundle. */
const VIRTUAL = {
  "pi-roles:entry": `
    import given from "pi-roles:given";
    export function load(modules) {
      Object.assign(given, modules);
      return import("./src/index.ts");
    }`,
  "pi-roles:given": "module.exports = {};",
  ...Object.fromEntries(PI_MODULES.map((name) => [name, standIn(name)])),
};

/**
 * What the CommonJS libraries expect to find in scope. `require` gives only Node's own modules: js-yaml would load a
 * JavaScript parser from node_modules at every start, for a tag that we never accept.
 */
const COMMON_JS = `
import { createRequire as __createRequire, isBuiltin as __isBuiltin } from "node:module";
import { fileURLToPath as __fileURLToPath } from "node:url";
const __filename = __fileURLToPath(import.meta.url);
function require(name) {
  if (__isBuiltin(name)) return __createRequire(__filename)(name);
  throw new Error(name + " is not in the bundle of pi-roles");
}`;

const virtualModules = {
  name: "virtual-modules",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path }) => {
      if (Object.hasOwn(VIRTUAL, path)) return { path, namespace: "virtual" };
      // Bundled from node_modules, it would be a second Pi, and perhaps another version.
      if (/^@(mariozechner|earendil-works|sinclair)\//.test(path))
        return { errors: [{ text: `the shim does not hand over "${path}". Import only types from it.` }] };
      return undefined;
    });
    onLoad({ filter: /./, namespace: "virtual" }, ({ path }) => ({ contents: VIRTUAL[path], resolveDir: ROOT }));
  },
};

async function compile(outdir) {
  const esbuild = await import("esbuild");
  const { outputFiles } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: { index: "pi-roles:entry" },
    outdir,
    write: false,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.6",
    // Less to read at each start. Names and short lines stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    banner: { js: COMMON_JS },
    plugins: [virtualModules],
    logLevel: "silent",
  });
  return outputFiles;
}

/** The folder appears whole or not at all, since several Pis may start at once. */
function publish(folder, files) {
  const draft = `${folder}.${process.pid}`;
  mkdirSync(draft, { recursive: true });
  for (const { path, contents } of files) writeFileSync(join(draft, basename(path)), contents);
  try {
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true });
    if (!existsSync(join(folder, "index.js"))) throw error;
  }
}

/** A Pi that is still running may yet load a chunk, so a bundle stays for a week after the next one was built. */
function removeOldBundles(dist) {
  const old = readdirSync(dist)
    .map((name) => ({ name, built: statSync(join(dist, name), { throwIfNoEntry: false })?.mtimeMs }))
    .filter(({ built }) => built < Date.now() - WEEK)
    .sort((a, b) => b.built - a.built);
  for (const { name } of old.slice(1)) rmSync(join(dist, name), { recursive: true, force: true });
}

export async function build(folder) {
  try {
    publish(folder, await compile(folder));
  } catch (error) {
    const lacksLibrary = error.code === "ERR_MODULE_NOT_FOUND" || /Could not resolve "[^.]/.test(error.message);
    const advice = lacksLibrary ? `\nRun \`npm run prepare\` in ${ROOT} to install its libraries.` : "";
    throw new Error(`pi-roles cannot build itself: ${error.message}${advice}`);
  }
  removeOldBundles(dirname(folder));
}
