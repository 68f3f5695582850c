// Installs the locked dependencies unless they are in place, so that a fresh clone needs no separate step.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { ROOT } from "./hosts.js";

const json = (path) => (existsSync(`${ROOT}/${path}`) ? JSON.parse(readFileSync(`${ROOT}/${path}`, "utf8")) : {});
const { packages } = json("package-lock.json");
const { dependencies, devDependencies } = packages[""];
const isInstalled = (name) =>
  json(`node_modules/${name}/package.json`).version === packages[`node_modules/${name}`].version;

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  console.error("Installing dependencies…");
  const args = [process.env.npm_execpath, "ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"];
  process.exitCode = spawnSync(process.execPath, args, { cwd: ROOT, stdio: ["ignore", 2, 2] }).status ?? 1;
}
