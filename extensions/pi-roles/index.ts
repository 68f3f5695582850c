// What Pi loads: a shim that hands Pi's modules to the bundle of src/. Pi compiles an extension file by file at every
// start, but leaves a bundle with no Pi imports to Node. Its start screen names an index.ts after the folder.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as agent from "@mariozechner/pi-coding-agent";
import * as tui from "@mariozechner/pi-tui";
import * as typebox from "@sinclair/typebox";
import * as value from "@sinclair/typebox/value";

const inPackage = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

// A checkout has the bundler, which keeps the bundle current. A packed copy has only the bundle.
const bundler = inPackage("scripts/bundle.js");
const bundle = existsSync(bundler) ? await (await import(bundler)).currentBundle() : inPackage("dist/packed/index.js");

const { load } = await import(bundle);
const { default: piRoles }: typeof import("../../src/index.ts") = await load({
  "@mariozechner/pi-coding-agent": agent,
  "@mariozechner/pi-tui": tui,
  "@sinclair/typebox": typebox,
  "@sinclair/typebox/value": value,
});

export default (pi: agent.ExtensionAPI) => piRoles(pi, import.meta.url, require);
