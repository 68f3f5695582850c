// The Pi versions that the demo and the tests run, and which of them the running Node can start.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url)).replace(/[/\\]$/, "");

/** The oldest release under Pi's current name that pi-roles supports, and one that it must refuse. */
export const OLDEST = "1.4.0";
export const TOO_OLD = "0.87.1";

const { devDependencies } = JSON.parse(readFileSync(`${ROOT}/package.json`, "utf8"));
const [major, minor] = process.versions.node.split(".").map(Number);

/** Node's arguments for a TypeScript file. A Node that needs no loader for it starts sooner. */
export const RUN_TYPESCRIPT = process.features.typescript ? [] : ["--import", "tsx"];

const CURRENT = {
  name: "@earendil-works/pi-coding-agent",
  bin: "dist/bundle/cli.js",
  runs: major > 22 || (major === 22 && minor >= 19),
};
const LEGACY = { name: "@mariozechner/pi-coding-agent", bin: "dist/cli.js", runs: true };

const hostIn = (folder, host) => ({ ...host, folder, cli: `${folder}/node_modules/${host.name}/${host.bin}` });
const locked = (host) => hostIn(ROOT, { ...host, version: devDependencies[host.name] });

/** The two that the development dependencies hold. */
export const HOSTS = { current: locked(CURRENT), "0.73.1": locked(LEGACY) };
export const NEWEST = HOSTS.current.runs ? "current" : "0.73.1";

/** `host` in a folder of its own, where it needs none of the development dependencies. */
export const apart = (host) => hostIn(`${ROOT}/.cache/pi-${host.version}`, host);

/** 0.73.1 as bundled-host.js makes it. */
export const BUNDLED = "0.73.1-bundled";

/** One of `HOSTS`, `BUNDLED`, `oldest`, or the number of any release under the current name. */
export function hostNamed(name) {
  if (name === BUNDLED) return hostIn(`${ROOT}/.cache/pi-${BUNDLED}`, HOSTS["0.73.1"]);
  return HOSTS[name] ?? apart({ ...CURRENT, version: name === "oldest" ? OLDEST : name });
}
