// Bundles src/ and its libraries into one file of parts: the entry, what it imports with `import()`, what those share,
// and the heavy libraries. Each part is a function, which the shim compiles only when something first needs it.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const HOUR = 60 * 60 * 1000;

/** Few conversations use these, and their callers cannot wait for an `import()`. Import them by name only. */
const LAZY_LIBRARIES = ["diff", "minimatch", "unbash"];

async function split(esbuild) {
  const lazily = ({ path, kind }) =>
    kind === "entry-point" ? undefined : { path: `./${path}.lazy.js`, external: true };
  const filter = new RegExp(`^(${LAZY_LIBRARIES.join("|")})$`);
  const { outputFiles } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: { index: "src/index.ts", ...Object.fromEntries(LAZY_LIBRARIES.map((name) => [`${name}.lazy`, name])) },
    plugins: [{ name: "lazy libraries", setup: (build) => build.onResolve({ filter }, lazily) }],
    outdir: "dist",
    write: false,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    external: ["@mariozechner/*", "@earendil-works/*", "@sinclair/*"],
    logLevel: "silent",
  });
  return outputFiles;
}

async function asFunction(esbuild, text) {
  const { code } = await esbuild.transform(text, {
    // In CommonJS, a name that an older Pi lacks is undefined, where an ES module would fail to link.
    format: "cjs",
    target: "node20.6",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__url" },
    banner: '(function (require, __filename, __url) {\n"use strict";\nconst module = {};',
    footer: "return module.exports;\n});",
    // Less to read at each start. Names and short lines stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    // Of `import.meta`, only `url` exists here.
    logOverride: { "empty-import-meta": "error" },
  });
  // esbuild leaves such characters in regular expressions. Without them, a character is a byte.
  return code.replace(/[\x80-\uffff]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The first line says where each part lies after it, and has the hash that its cached bytecode is named after. */
async function compile() {
  const esbuild = await import("esbuild");
  const parts = {};
  let text = "";
  for (const file of await split(esbuild)) {
    const code = await asFunction(esbuild, file.text);
    const hash = createHash("sha256").update(code).digest("hex");
    const line = text.split("\n").length;
    parts[`./${basename(file.path)}`] = { start: text.length, end: text.length + code.length, line, hash };
    text += code;
  }
  return `// ${JSON.stringify(parts)}\n${text}`;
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
