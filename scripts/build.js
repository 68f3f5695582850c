// Bundles src/ and its libraries into one file of parts: what a start needs, what is lazy, and what lazy parts
// share. Each part is a function, which the shim compiles only when something first needs it.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const HOUR = 60 * 60 * 1000;

const ENTRY = "./src/index.ts";

/**
 * What a first request does without, by part. A part holds these modules and all that only they import, and loads when
 * one of their exports is first used. So import them by name, and use them only inside functions.
 */
const LAZY_PARTS = {
  commands: ["./src/commands/index.ts"],
  parser: ["./src/role/parse.ts", "./src/role/header.ts", "./src/role/dialects/index.ts"],
  shell: ["./src/policy/decide-line.ts", "./src/policy/reading-commands.ts", "./src/policy/confinement.ts"],
  sandbox: [
    "./src/policy/sandbox/bubblewrap.ts",
    "./src/policy/sandbox/seatbelt.ts",
    "./src/policy/sandbox/program.ts",
  ],
  subagent: [
    "./src/subagents/work.ts",
    "./src/subagents/child.ts",
    "./src/subagents/changes.ts",
    "./src/subagents/run.ts",
    "./src/subagents/named.ts",
    "./src/subagents/replay.ts",
    "./src/host/extensions.ts",
    "./src/util/lock.ts",
  ],
  worktree: ["./src/subagents/worktree.ts"],
  screens: ["./src/subagents/gate.ts", "./src/ui/run-lines.ts", "./src/ui/run-result.ts", "./src/ui/approval.ts"],
  drafts: ["./src/catalog/save.ts", "./src/catalog/target.ts", "./src/session/review.ts"],
  lenses: ["./src/routing/situation.ts", "./src/routing/git.ts"],
  workflows: ["./src/bridges/workflows-hook.ts"],
  legacy: ["./src/host/legacy.ts"],
  diff: ["diff"],
  minimatch: ["minimatch"],
  unbash: ["unbash"],
  atomic: ["write-file-atomic"],
};

/** Turns an import of a lazy module into one of `./part.js#module`, which the shim answers. */
function lazyParts(build) {
  build.onResolve({ filter: /./ }, ({ path, resolveDir, namespace }) => {
    if (path.startsWith("part:")) return { path: path.slice("part:".length), namespace: "part" };
    const module = path.startsWith(".") ? `./${relative(ROOT, join(resolveDir, path)).replaceAll(sep, "/")}` : path;
    const part = Object.keys(LAZY_PARTS).find((name) => LAZY_PARTS[name].includes(module));
    return part && namespace !== "part" ? { path: `./${part}.js#${module}`, external: true } : undefined;
  });
  build.onLoad({ filter: /./, namespace: "part" }, ({ path }) => {
    const exports = LAZY_PARTS[path].map((module) => `export * as "${module}" from "${module}";`);
    // Since every part imports the entry, esbuild keeps all that a start needs in one chunk.
    return { contents: [`import "${ENTRY}";`, ...exports].join("\n"), resolveDir: ROOT };
  });
}

async function split(esbuild) {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: { index: ENTRY, ...Object.fromEntries(Object.keys(LAZY_PARTS).map((name) => [name, `part:${name}`])) },
    plugins: [{ name: "lazy parts", setup: lazyParts }],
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
  // esbuild would make two getters for each export. No export of ours is ever assigned again.
  const plainExports = (_, names) => `module.exports = {${names.replace(/(\S+) as ([^\s,]+)/g, "$2: $1")}};`;
  const { code } = await esbuild.transform(text.replace(/^export \{([^}]*)\};$/m, plainExports), {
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

const hashOf = (text) => createHash("sha256").update(text).digest("hex").slice(0, 32);

/** The first line says where each part lies after it, and has the hash that its cached bytecode is named after. */
async function compile() {
  const esbuild = await import("esbuild");
  const parts = {};
  let text = "";
  for (const file of await split(esbuild)) {
    const code = await asFunction(esbuild, file.text);
    const line = text.split("\n").length;
    parts[`./${basename(file.path)}`] = {
      start: text.length,
      end: text.length + code.length,
      line,
      hash: hashOf(code),
    };
    text += code;
  }
  return `// ${JSON.stringify({ build: hashOf(text), parts })}\n${text}`;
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
