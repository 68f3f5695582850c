// Opens Pi with this package, the example roles and sample skills. Everything that it stores goes into .demo/,
// so the user's own Pi set-up is neither read nor changed.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { apart, HOSTS, NEWEST, ROOT } from "./hosts.js";
import { hasHost, installHost, installLocked } from "./install.js";
import { serveModel } from "./model-server.js";

// The demo needs the libraries and one Pi. It takes the tests' Pi where they have installed it.
installLocked();
const host = hasHost(HOSTS[NEWEST]) ? HOSTS[NEWEST] : apart(HOSTS[NEWEST]);
if (!hasHost(HOSTS[NEWEST])) installHost(host);

const agentDir = `${ROOT}/.demo`;
const { cli } = host;
const env = { ...process.env, PI_CODING_AGENT_DIR: agentDir, PI_SKIP_VERSION_CHECK: "1" };
const update = (name, change) => {
  const path = `${agentDir}/${name}`;
  writeFileSync(path, JSON.stringify(change(existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {}), null, 2));
};

mkdirSync(agentDir, { recursive: true });
for (const name of ["agents", "skills"])
  cpSync(`${ROOT}/examples/${name}`, `${agentDir}/${name}`, { recursive: true, force: false });
update("settings.json", (settings) => ({ ...settings, packages: [...new Set([ROOT, ...(settings.packages ?? [])])] }));
update("models.json", ({ providers: { offline: _old, ...providers } = {} }) => ({ providers }));

function describe({ roles, skills, tools, system, prompts, body }) {
  const size = system.length + JSON.stringify(body.tools ?? []).length;
  const added = prompts.at(-1)?.startsWith("[Added automatically]") ? [`- Routing: ${prompts.at(-1)}`] : [];
  return [
    "Offline demo model. It does not think; it reports what it was sent.",
    "",
    `- Role: ${roles.at(-1) ?? "none"}${roles.length > 1 ? ` (parts: ${roles.join(", ")})` : ""}`,
    `- Skills: ${skills.join(", ") || "none"}`,
    `- Tools: ${tools.join(", ") || "none"}`,
    `- Prompt and tools: ${size} characters, about ${Math.round(size / 4)} tokens`,
    ...added,
    "",
    "Try /role, or /role tech-lead, and ask again. /roles lists the commands.",
  ].join("\n");
}

const listed = spawnSync(process.execPath, [cli, "--offline", "--list-models"], { env, encoding: "utf8" });
const hasModel = /^provider\s+model/m.test(listed.stdout + listed.stderr);
const server = hasModel ? undefined : await serveModel(describe);
if (server) {
  const offline = server.provider([{ id: "demo", name: "Offline demo model" }]);
  update("models.json", ({ providers }) => ({ providers: { ...providers, offline } }));
  env.PI_OFFLINE = "1";
}

if (process.stdin.isTTY)
  console.log("Type anything to see what Pi sends. Then choose a role with /role, and type again.");
const pi = spawn(process.execPath, [cli, ...process.argv.slice(2)], {
  env,
  cwd: process.env.INIT_CWD,
  stdio: "inherit",
});
process.on("SIGINT", () => {});
process.on("SIGTERM", () => pi.kill());
[process.exitCode] = await once(pi, "exit");
server?.close();
