// Installs what a command needs unless it is in place, so that a fresh clone needs no separate step.
import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { ROOT } from "./hosts.js";

const json = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {});
const versionIn = (folder, name) => json(`${folder}/node_modules/${name}/package.json`).version;

function npm(cwd, ...args) {
  // `npm pack --dry-run` and `npm install --global` pass their flags down to the scripts that they run.
  const flags = [
    "--global=false",
    "--dry-run=false",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  const cli = process.env.npm_execpath;
  const [program, ...before] = cli?.endsWith("npm-cli.js") ? [process.execPath, cli] : ["npm"];
  // Its output goes to stderr, since stdout may be the name of a tarball or a model's answer.
  const { status } = spawnSync(program, [...before, ...args, ...flags], { cwd, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error(`\`npm ${args.join(" ")}\` failed in ${cwd}.`);
}

/** The libraries, and with `dev` the tools too. Tools that are installed already are never removed. */
export function installLocked({ dev = false } = {}) {
  const { packages } = json(`${ROOT}/package-lock.json`);
  const { dependencies, devDependencies } = packages[""];
  const isInstalled = (name) => versionIn(ROOT, name) === packages[`node_modules/${name}`].version;
  if (Object.keys({ ...dependencies, ...(dev && devDependencies) }).every(isInstalled)) return;
  console.error("Installing dependencies…");
  npm(ROOT, "ci", dev || versionIn(ROOT, "tsx") ? "--include=dev" : "--omit=dev");
}

export const hasHost = ({ folder, name, version }) => versionIn(folder, name) === version;

/** A Pi in a folder of its own. What the lockfile has of its dependencies comes at the locked version. */
export function installHost({ folder, name, version }) {
  // npm writes this last, so an interrupted install is done again.
  if (existsSync(`${folder}/node_modules/.package-lock.json`)) return;
  console.error(`Installing Pi ${version}…`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/package.json`, JSON.stringify({ dependencies: { [name]: version } }));
  copyFileSync(`${ROOT}/package-lock.json`, `${folder}/package-lock.json`);
  npm(folder, "install", "--omit=optional");
}
