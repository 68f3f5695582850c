// Pi 0.73.1 is published as some 1,400 modules, and finding them takes most of each start. The end-to-end tests start it
// hundreds of times, so `npm test` runs a copy that is bundled, as later releases are. .ci/run also runs the original.
import { cpSync, existsSync, renameSync } from "node:fs";
import { build } from "esbuild";
import { ROOT } from "./hosts.js";

const PI = "@mariozechner/pi-coding-agent";

/** The program, and each file that Pi's loader hands to extensions. They must share one copy of every module. */
const ENTRIES = {
  [PI]: ["dist/cli.js", "dist/index.js"],
  "@mariozechner/pi-agent-core": ["dist/index.js"],
  "@mariozechner/pi-ai": ["dist/index.js", "dist/oauth.js"],
  "@mariozechner/pi-tui": ["dist/index.js"],
  typebox: ["build/index.mjs", "build/compile/index.mjs", "build/value/index.mjs"],
};

export async function bundleHost({ folder }) {
  if (existsSync(folder)) return;
  const draft = `${folder}.${process.pid}`;
  const [from, to] = [`${ROOT}/node_modules`, `${draft}/node_modules`];
  const entries = Object.entries(ENTRIES).flatMap(([name, files]) => files.map((file) => `${name}/${file}`));
  const isAsset = (path) => !/(\.m?js|\.d\.m?ts|\.map|node_modules)$/.test(path);
  for (const name of Object.keys(ENTRIES))
    cpSync(`${from}/${name}`, `${to}/${name}`, { recursive: true, filter: isAsset });
  await build({
    absWorkingDir: from,
    entryPoints: entries.map((entry) => `./${entry}`),
    outbase: ".",
    outdir: to,
    // Pi's loader finds the entries from where it lies.
    chunkNames: `${PI}/dist/core/extensions/[hash]`,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    // The project's own would take Pi's packages for their types.
    tsconfigRaw: {},
    // As in later releases, the compiler loads only for an extension that was not compiled before.
    alias: { "jiti/static": "jiti" },
    external: ["jiti", "@silvia-odwyer/photon-node", "@opentelemetry/api"],
    banner: { js: 'import { createRequire as __make } from "node:module"; const require = __make(import.meta.url);' },
    minifyWhitespace: true,
    logLevel: "error",
  });
  for (const entry of entries) renameSync(`${to}/${entry.replace(/mjs$/, "js")}`, `${to}/${entry}`);
  renameSync(draft, folder);
}
