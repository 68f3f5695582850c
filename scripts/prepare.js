// Builds the bundle after an install, and before packing, when a fresh clone does not yet have its libraries.
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { currentBundle } from "./bundle.cjs";
import { ROOT } from "./hosts.js";
import { installLocked } from "./install.js";

// Any version will do: Pi may have installed them with a package manager that does not read our lockfile.
const { dependencies } = JSON.parse(readFileSync(`${ROOT}/package.json`, "utf8"));
if (!Object.keys(dependencies).every((name) => existsSync(`${ROOT}/node_modules/${name}`))) installLocked();

const bundle = await currentBundle();
rmSync(`${ROOT}/dist/packed`, { recursive: true, force: true });
cpSync(dirname(bundle), `${ROOT}/dist/packed`, { recursive: true });
