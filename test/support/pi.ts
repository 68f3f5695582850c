// A real Pi in a scratch home, talking to a scripted model. Tests assert on the requests that the model received.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { hostNamed, NEWEST, ROOT } from "../../scripts/hosts.js";
import { serveModel } from "../../scripts/model-server.js";
import { connect } from "./rpc.ts";

export const HOST = process.env.PI_HOST ?? NEWEST;
export const CLI = hostNamed(HOST).cli;
/** Whether this is a release under Pi's current name. */
export const IS_CURRENT = hostNamed(HOST).version !== "0.73.1";
export const currentOnly = { skip: !IS_CURRENT && "needs current Pi" };
export const OUR_TOOLS = ["switch_role", "load_skill", "list_roles"];

/** A request's tools other than our three, sorted. */
export const working = (request) => request.tools.filter((name) => !OUR_TOOLS.includes(name)).sort();
export const call = (name, input = {}) => ({ calls: [[name, input]] });
export const role = (header, body = "Role text.") => `---\n${header}\n---\n${body}\n`;
export const skill = (name, description = `Does ${name} work`, body = `Steps for ${name}.`, more = "") =>
  `---\nname: ${name}\ndescription: ${JSON.stringify(description)}\n${more}---\n${body}\n`;

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = resolve(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  }
}

export function scratch(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "roles-")));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

const NODE_OPTIONS = `--require ${JSON.stringify(`${ROOT}/test/support/quick-start.cjs`)}`;

const MODELS = [
  { id: "first", reasoning: true },
  { id: "second", reasoning: true },
  { id: "third", reasoning: true },
  { id: "patching", compat: { supportsMidConvoSystemMessages: true } },
];

/**
 * `roles` maps a name to a header, or to a whole file if it starts with `---`. `files` go into the project, `home`
 * into Pi's own folder, and `extensions` (the bodies of their factories) load after pi-roles. `format` and `models`
 * choose another provider's API (wire-formats.ts).
 */
export async function startPi(
  t,
  {
    roles = {},
    skills = [],
    settings = {},
    files = {},
    home = {},
    extensions = {},
    packages = [ROOT],
    format = undefined,
    models = MODELS,
  } = {},
) {
  const running = new Set();
  const endings = [];
  t.after(() => Promise.all(endings.map((end) => end())));
  t.after(() => Promise.all([...running].map((child) => child.kill("SIGKILL") && once(child, "exit"))));
  const top = scratch(t);
  const [agentDir, cwd] = [join(top, ".pi/agent"), join(top, "project")];
  const server = await serveModel((request) => {
    pi.requests.push(request);
    const reply = pi.replies.shift() ?? pi.model;
    return typeof reply === "function" ? reply(request) : reply;
  }, format);
  t.after(() => server.close());

  const pi = {
    top,
    cwd,
    agentDir,
    env: { PATH: process.env.PATH, HOME: top, PI_OFFLINE: "1", NO_COLOR: "1", NODE_OPTIONS },
    requests: [],
    /** The model's next replies; once they run out, `model` answers. */
    replies: [],
    model: "done",
    /** Runs `end` after the test, while the scratch home is still there. */
    beforeEnd: (end) => endings.push(end),
    write: (given) => writeFiles(cwd, given),
    read: (path) => readFileSync(resolve(cwd, path), "utf8"),
    setRole(name, header) {
      writeFiles(agentDir, {
        [`agents/${name}.md`]: header.startsWith("---") ? header : role(header, `Text of ${name}.`),
      });
    },
    setSettings(more) {
      const base = { defaultProvider: "test", defaultModel: models[0].id, retry: { enabled: false }, packages };
      writeFiles(agentDir, { "settings.json": { ...base, ...more } });
    },
    /** Writes an extension outside Pi's folders, for `-e`. */
    extension(name, body) {
      writeFiles(top, {
        [`extensions/${name}.ts`]: `import * as fs from "node:fs";\nexport default function (pi) {\n${body}\n}`,
      });
      return join(top, `extensions/${name}.ts`);
    },
    spawn(args, { env, cwd: folder = cwd, stdin = "ignore", program = CLI } = {}) {
      const child = spawn(process.execPath, [program, ...args], {
        cwd: folder,
        env: { ...pi.env, ...env },
        stdio: [stdin, "pipe", "pipe"],
      });
      running.add(child);
      child.on("exit", () => running.delete(child));
      return child;
    },
    /** Runs Pi to its end. */
    async run(args, { replies = [], ...options } = {}) {
      const from = pi.requests.length;
      pi.replies.push(...replies);
      const child = pi.spawn(args, options);
      const timer = setTimeout(() => child.kill("SIGKILL"), 120_000);
      const [stdout, stderr, [status]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      clearTimeout(timer);
      const requests = pi.requests.slice(from);
      return { status, stdout, stderr, requests, ...requests.at(-1) };
    },
    /** One prompt in print mode. The result also has the fields of the last request. */
    ask: (name, { prompt = "hello", args = [], ...options } = {}) =>
      pi.run([...(name ? ["--role", name] : []), ...args, "-p", prompt], options),
    /** Runs the `pi-roles` bin. */
    bin: (args, options = {}) =>
      pi.run(args, {
        ...options,
        program: `${ROOT}/bin/pi-roles.js`,
        env: { PI_ROLES_PI: CLI, ...options.env },
      }),
    /** A conversation over RPC, which has a UI. */
    open: (...args) => connect(pi, args),
  };

  writeFiles(cwd, { "AGENTS.md": "The project rules.", ".git/HEAD": "ref: refs/heads/main\n", ...files });
  writeFiles(agentDir, { "models.json": { providers: { test: server.provider(models) } }, ...home });
  for (const name of skills) writeFiles(agentDir, { [`skills/${name}/SKILL.md`]: skill(name) });
  for (const [name, header] of Object.entries(roles)) pi.setRole(name, header);
  packages = [...packages, ...Object.entries(extensions).map(([name, body]) => pi.extension(name, body))];
  pi.setSettings(settings);
  return pi;
}

/** Source that registers a tool which leaves a file of its name in the project when it runs. */
export const tool = (name, more = "") => `pi.registerTool({
  name: "${name}", label: "${name}", description: "The ${name} tool", parameters: { type: "object", properties: {} }, ${more}
  async execute() { fs.writeFileSync("${name}.ran", ""); return { content: [{ type: "text", text: "${name} ran" }], details: {} }; },
});`;

export function addMcpServer(pi, exposure) {
  const ops = { command: process.execPath, args: [`${ROOT}/test/support/mcp-server.js`, pi.cwd], exposure };
  writeFiles(pi.agentDir, { "mcp.json": { mcpServers: { ops } } });
}

/** A second checkout, with these libraries. */
export function copyPackage({ top }) {
  for (const name of ["src", "agents", "extensions", "scripts", "package.json"])
    cpSync(`${ROOT}/${name}`, `${top}/copy/${name}`, { recursive: true });
  symlinkSync(`${ROOT}/node_modules`, `${top}/copy/node_modules`);
  return `${top}/copy`;
}

/** The source of one of the extensions that come with this Pi as examples. */
export const example = (name) =>
  readFileSync(CLI.replace(/dist\/.*?cli\.js$/, `examples/extensions/${name}.ts`), "utf8");
