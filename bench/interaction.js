// What a user waits for in a running Pi: a switch, the guard, the picker, a search and routing.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { CLI, call } from "../test/support/pi.ts";
import { rolesOf, skillFiles, skillsOf, words } from "./input.js";
import { cleanUp, expect, interleaved, median, percentile, scratchPi, stopwatch, table, timed } from "./measure.js";

const SIZES = [
  [10, 40],
  [1000, 200],
  [10_000, 2000],
];
const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export async function session({ skills: all }) {
  const rows = [];
  for (const [roleCount, skillCount] of SIZES) {
    const skills = skillsOf(all, skillCount);
    const pi = await scratchPi({ roles: rolesOf(roleCount, skills), home: skillFiles(skills) });
    const ui = await pi.open("--no-session", "--role", "role-0");
    const switches = [];
    for (let index = 0; index < 20; index++) switches.push(await timed(() => ui.command(`/role role-${index % 10}`)));
    const gaps = async (calls) => {
      const from = pi.requests.length;
      await ui.ask("go", ...calls);
      return pi.requests.slice(from + 1).map(({ at }, index) => at - pi.requests[from + index].at);
    };
    const [first, ...searches] = await gaps(
      repeat(10, (index) => call("load_skill", { skill: skills[index].description.slice(0, 80) })),
    );
    const lists = await gaps(repeat(5, () => call("list_roles", { query: words(2) })));
    const byTool = await gaps(repeat(10, (index) => call("switch_role", { role: `role-${index}` })));
    await ui.close();
    rows.push([
      `${roleCount}, ${skillCount}`,
      median(switches),
      median(byTool),
      first,
      median(searches),
      median(lists),
      pi.peak(),
      ...(await picker(pi)),
    ]);
    await cleanUp();
  }
  const head = [
    "Roles, skills",
    "`/role NAME`",
    "`switch_role`",
    "First search",
    "Later searches",
    "`list_roles` query",
    "Peak MB",
    "Picker opens",
    "Keystroke",
  ];
  table("In a running Pi, ms (tools: from one request to the next)", head, rows);
}

/** In a real terminal, which util-linux's `script` provides: from the key to the screen update that shows it. */
async function picker(pi) {
  if (process.platform !== "linux") return ["not run", "not run"];
  const command = `stty cols 120 rows 40; exec "${process.execPath}" "${CLI}" --no-session --role role-0`;
  const terminal = spawn("script", ["-qfc", command, "/dev/null"], {
    cwd: pi.cwd,
    env: { ...pi.env, TERM: "xterm-256color" },
  });
  const until = async (keys, shown) => {
    let screen = "";
    const seen = new Promise((resolve) => {
      terminal.stdout.removeAllListeners("data").on("data", (chunk) => {
        screen += chunk;
        if (screen.includes(shown)) resolve();
      });
    });
    const ms = await timed(() => Promise.all([terminal.stdin.write(keys), seen]));
    await setTimeout(100);
    return ms;
  };
  await until("", "role-0");
  await setTimeout(1500);
  await until("/role", "/role");
  const opening = await until("\r", "type to filter");
  const strokes = [];
  for (let round = 0; round < 3; round++) {
    for (const [index, key] of [..."role-4"].entries())
      strokes.push(await until(key, `> ${"role-4".slice(0, index + 1)}`));
    await until("\x15", "> ");
  }
  terminal.kill();
  await once(terminal, "exit");
  return [opening, median(strokes)];
}

export async function guard() {
  const cases = [
    ["Unscoped", "read, bash", call("read", { path: "AGENTS.md" })],
    ["Unscoped write, with protected paths", "read, write", call("write", { path: "a.md", content: "" })],
    ["Denied path", "read, !read(**/*.env)", call("read", { path: "AGENTS.md" })],
    ["Path scope", "read(docs/**), read(*.md)", call("read", { path: "AGENTS.md" })],
    [
      "Command scope",
      "bash(git diff *), bash(git log *), bash(echo *), bash(true)",
      call("bash", { command: "echo 'a b' 2>&1 && true" }),
    ],
  ];
  const rows = [];
  for (const [name, tools, input] of cases) {
    const pi = await scratchPi({ roles: { r: `tools: ${tools}` }, packages: [] });
    const { args, times } = stopwatch(pi, "tool_call");
    await pi.ask("r", { args, replies: repeat(200, () => input) });
    expect(times().length === 200, "the guard refused a call");
    rows.push([name, median(times()), percentile(times(), 0.95), times()[0]]);
  }
  table("The guard, ms a tool call", ["Limit", "Median", "95th percentile", "First call"], rows);
}

/** From one request to the next, around a command that does nothing. */
export async function sandbox({ runs }) {
  const roles = {
    open: "tools: read, bash",
    reader: "tools: read, bash(@sandbox)",
    writer: "tools: read, write, bash(@sandbox)",
  };
  const pi = await scratchPi({ roles });
  const job = (role) => async () => {
    const { requests, results } = await pi.ask(role, {
      replies: repeat(30, () => call("bash", { command: "/bin/true" })),
    });
    expect(!results.join().includes("NOT_ALLOWED"), "there is no sandbox");
    const [first, ...later] = requests.slice(1).map(({ at }, index) => at - requests[index].at);
    return { first, later: median(later) };
  };
  const [open, ...confined] = await interleaved(Math.ceil(runs / 3), Object.keys(roles).map(job));
  table(
    `The sandbox, ms added to a command (without it: first ${open.first.toFixed(1)}, later ${open.later.toFixed(1)})`,
    ["The project is", "First command", "Later commands"],
    confined.map(({ first, later }, index) => [
      ["Read-only", "Writable"][index],
      first - open.first,
      later - open.later,
    ]),
  );
}

export async function routing({ skills: all, prompts: given }) {
  const rows = [];
  for (const [lensCount, skillCount, paths] of [
    [0, 40, false],
    [0, 200, false],
    [0, 2000, false],
    [10, 200, false],
    [100, 2000, false],
    [100, 2000, true],
  ]) {
    const skills = skillsOf(all, skillCount);
    const lens = (index) => {
      const keywords = skills[index].description.match(/\p{L}{5,}/gu)?.slice(0, 8) ?? [];
      return [
        `lens-${index}`,
        `lens:\n  keywords: ${JSON.stringify(keywords)}\n  threshold: 3\n  checklist: [${words(8)}]${paths ? `\n  paths: ["**/${words(1)}/**"]` : ""}`,
      ];
    };
    const pi = await scratchPi({
      roles: { r: "", ...Object.fromEntries(repeat(lensCount, lens)) },
      home: skillFiles(skills),
      packages: [],
    });
    rmSync(`${pi.cwd}/.git`, { recursive: true });
    await once(spawn("git", ["init", "-q"], { cwd: pi.cwd }), "exit");
    const { args, times } = stopwatch(pi, "before_agent_start", "agent_start");
    const prompts = repeat(350, (index) => given?.[index % given.length] ?? words(25));
    const firstPrompt = async (isIndexed) => {
      const samples = [];
      for (const prompt of prompts.slice(0, 5)) {
        if (!isIndexed) rmSync(`${pi.agentDir}/pi-roles/skill-index`, { recursive: true, force: true });
        await pi.ask("r", { prompt: `Task: ${prompt}`, args: [...args, "--no-session"] });
        samples.push(times()[0]);
      }
      return median(samples);
    };
    const firsts = [await firstPrompt(false), await firstPrompt(true)];
    const ui = await pi.open(...args, "--no-session", "--role", "r");
    for (const prompt of [
      ...prompts,
      prompts
        .join(" ")
        .repeat(40)
        .slice(0, 1024 * 1024),
    ])
      await ui.ask(`Task: ${prompt}`);
    await ui.close();
    const warm = times().slice(50, -1);
    rows.push([
      lensCount,
      skillCount,
      paths ? "yes" : "no",
      ...firsts,
      median(warm),
      percentile(warm, 0.99),
      times().at(-1),
      pi.peak(),
    ]);
    await cleanUp();
  }
  table(
    "Routing and hints, ms added to a prompt",
    [
      "Lenses",
      "Skills",
      "Reads git",
      "First prompt, no index",
      "First prompt",
      "Median",
      "99th percentile",
      "1 MB prompt",
      "Peak MB",
    ],
    rows,
  );
}
