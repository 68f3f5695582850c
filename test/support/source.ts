// For unit tests of source that imports Pi. Node cannot import it as it stands, since current Pi does not load on
// Node 20 and 0.73.1 lacks some of the names. So it is bundled as for Pi, and given the modules of 0.73.1.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import * as typebox from "@sinclair/typebox";
import * as value from "@sinclair/typebox/value";
import { compile } from "../../scripts/build.js";
import { ROOT } from "../../scripts/hosts.js";

// By path, because tsconfig.json points these two names at type declarations.
const installed = (name) => import(pathToFileURL(`${ROOT}/node_modules/${name}/dist/index.js`).href);

/** The exports of a file such as `src/commands/table.ts`. It has its own copy of whatever it imports from src/. */
export async function importSource(path) {
  const modules = { "@sinclair/typebox": typebox, "@sinclair/typebox/value": value };
  for (const name of ["@mariozechner/pi-coding-agent", "@mariozechner/pi-tui"]) modules[name] = await installed(name);
  const filename = `${ROOT}/dist/test/index.js`;
  const run = runInThisContext(await compile(path), { filename });
  return run((name) => modules[name] ?? createRequire(filename)(name), filename, pathToFileURL(filename).href);
}
