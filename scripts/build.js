// Bundles src/ and its libraries into one function, which the shim calls with a `require` that gives Pi's modules.
// What the source imports with `import()` is in the same file, and is still evaluated only on first use.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const HOUR = 60 * 60 * 1000;

export async function compile(entry = "src/index.ts") {
  const esbuild = await import("esbuild");
  const { outputFiles } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    write: false,
    bundle: true,
    // In CommonJS, a name that an older Pi lacks is undefined, where an ES module would fail to link.
    format: "cjs",
    platform: "node",
    target: "node20.6",
    external: ["@mariozechner/*", "@earendil-works/*", "@sinclair/*"],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__url" },
    banner: { js: '(function (require, __filename, __url) {\n"use strict";\nconst module = {};' },
    footer: { js: "return module.exports;\n})" },
    // Less to read at each start. Names and short lines stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    // Of `import.meta`, only `url` exists here.
    logOverride: { "empty-import-meta": "error" },
    logLevel: "silent",
  });
  const [{ text }] = outputFiles;
  // The shim names the cached bytecode after this first line.
  return `// ${createHash("sha256").update(text).digest("hex")}\n${text}`;
}

/** Recent ones stay, since another Pi may be about to read one. */
function removeOldBundles(dist) {
  for (const name of readdirSync(dist)) {
    const isOld = statSync(join(dist, name), { throwIfNoEntry: false })?.mtimeMs < Date.now() - HOUR;
    if (isOld && name !== "packed") rmSync(join(dist, name), { recursive: true, force: true });
  }
}

export async function build(path) {
  try {
    const text = await compile();
    // It appears whole or not at all, since several Pis may start at once.
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, text);
    renameSync(`${path}.${process.pid}`, path);
  } catch (error) {
    const lacksLibrary = error.code === "ERR_MODULE_NOT_FOUND" || /Could not resolve "[^.]/.test(error.message);
    const advice = lacksLibrary ? `\nRun \`npm run prepare\` in ${ROOT} to install its libraries.` : "";
    throw new Error(`pi-roles cannot build itself: ${error.message}${advice}`);
  }
  removeOldBundles(dirname(dirname(path)));
}
