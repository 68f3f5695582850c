// Builds the bundle after an install, and before packing, when a fresh clone does not yet have its libraries.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { currentBundle } from "./bundle.js";
import { ROOT } from "./hosts.js";

const { dependencies } = JSON.parse(readFileSync(`${ROOT}/package.json`, "utf8"));
if (!Object.keys(dependencies).every((name) => existsSync(`${ROOT}/node_modules/${name}`))) {
  const args = ["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  spawnSync(process.execPath, [process.env.npm_execpath, ...args], { cwd: ROOT, stdio: ["ignore", 2, 2] });
}
rmSync(`${ROOT}/dist/packed`, { recursive: true, force: true });
cpSync(dirname(await currentBundle()), `${ROOT}/dist/packed`, { recursive: true });
