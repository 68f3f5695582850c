// The Pi versions that a checkout installs, and which of them the running Node can start.
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url)).replace(/[/\\]$/, "");
const [major, minor] = process.versions.node.split(".").map(Number);

export const HOSTS = {
  current: {
    cli: `${ROOT}/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js`,
    runs: major > 22 || (major === 22 && minor >= 19),
  },
  "0.73.1": { cli: `${ROOT}/node_modules/@mariozechner/pi-coding-agent/dist/cli.js`, runs: true },
};

export const NEWEST = HOSTS.current.runs ? "current" : "0.73.1";
