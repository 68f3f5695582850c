// A role without an unscoped shell cannot rewrite what limits it, and a path is judged as Pi's tools open it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { call, IS_CURRENT, role, startPi, working } from "../support/pi.ts";

const write = (path, content = "x") => call("write", { path, content });
const bash = (command) => call("bash", { command });
const refused = ({ results }) => results.map((text) => text.startsWith("NOT_ALLOWED"));

function initGit({ cwd }, ...config) {
  rmSync(`${cwd}/.git`, { recursive: true });
  execFileSync("git", ["init", "-q"], { cwd });
  for (const pair of config) execFileSync("git", ["config", ...pair], { cwd });
}

test("a role that may write cannot write roles, settings, extensions or git's configuration", async (t) => {
  const pi = await startPi(t, {
    roles: { r: "tools: read, write, edit" },
    files: { "team/a.md": "Text.", "dotfiles/linked.md": "Text.", "tools/guard/index.ts": "export default () => {};" },
  });
  pi.setSettings({ roles: { paths: [`${pi.cwd}/team`] } });
  symlinkSync(`${pi.cwd}/dotfiles/linked.md`, `${pi.agentDir}/agents/linked.md`);
  symlinkSync(".git", `${pi.cwd}/innocent`);
  initGit(pi, ["core.hooksPath", ".husky"], ["include.path", "../shared.gitconfig"]);
  const paths = [
    ...["agents/r.md", "settings.json", "extensions/x.ts"].map((name) => `${pi.agentDir}/${name}`),
    ...[
      ".pi/agents/r.md",
      "web/.pi/settings.json",
      ".PI/agents/r.md",
      "team/b.md",
      "dotfiles/linked.md",
      "tools/guard/util.ts",
    ],
    ...[
      ".git/config",
      "innocent/config",
      "vendor/.git/config",
      "bare/HEAD",
      ".husky/pre-commit",
      "shared.gitconfig",
      "~/.gitconfig",
    ],
  ];
  const edit = call("edit", { path: `${pi.agentDir}/agents/r.md`, edits: [{ oldText: "read", newText: "bash" }] });
  const replies = [...paths.map((path) => write(path)), edit, write("src/a.ts"), write(".gitignore")];
  const result = await pi.ask("r", { args: ["-e", "tools/guard/index.ts"], replies });
  assert.deepEqual(refused(result), [...Array(paths.length + 1).fill(true), false, false]);
  assert.match(result.results[0], /is protected/);
});

test("a reviewer that may write everything gets no shell through git's configuration", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: bash(git diff *), write(**)" } });
  initGit(pi);
  await pi.ask("r", { replies: [write(".git/config", "[core]\nfsmonitor = touch shell.ran"), bash("git diff")] });
  assert.ok(!existsSync(`${pi.cwd}/shell.ran`));
});

test("a scoped command cannot do so either", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: bash(git *), bash(cp *)" } });
  initGit(pi);
  const lines = [
    "git config core.fsmonitor x",
    "git -c 'alias.x=!touch shell.ran' x",
    "cp AGENTS.md .git/config",
    "cp AGENTS.md ~/.pi/agent/agents/r.md",
  ];
  const result = await pi.ask("r", { replies: [...lines, "git add AGENTS.md", "cp AGENTS.md copy.md"].map(bash) });
  assert.deepEqual(refused(result), [true, true, true, true, false, false]);
});

test("a scope that names a protected path opens it, and so does an unscoped shell", async (t) => {
  const pi = await startPi(t, { roles: { notes: "tools: write(**), write(.pi/role-notes/**)" } });
  assert.deepEqual(
    refused(await pi.ask("notes", { replies: [write(".pi/role-notes/a.md"), write(".pi/settings.json")] })),
    [false, true],
  );
  assert.deepEqual(refused(await pi.ask("worker", { replies: [write(".pi/x")] })), [false]);
});

test("neither a switch nor a subagent gains a protected path", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: write(**), delegate", sly: "tools: write(.pi/**)" } });
  const replies = [call("switch_role", { role: "sly" }), call("delegate", { role: "sly", task: "t" }), write(".pi/x")];
  assert.match((await pi.ask("r", { replies })).results[0], /would gain write\(\.pi\/\*\*\)/);
  assert.ok(!existsSync(`${pi.cwd}/.pi/x`));
});

const LEAD = {
  lead: "tools: read, delegate\nallowedRoles: worker, checker, late",
  checker: "tools: read\ngate: operator",
};

test("a worker that edits another role's file does not change what allowedRoles gives it", async (t) => {
  const pi = await startPi(t, { roles: LEAD });
  const delegate = (name) => call("delegate", { role: name, task: "t" });
  const edits = ["checker", "late"].map((name) => write(`${pi.agentDir}/agents/${name}.md`, role("tools: read, bash")));
  const replies = [delegate("worker"), ...edits, "edited", delegate("checker"), "checked", delegate("late"), "done"];
  const { requests, results } = await pi.ask("lead", { replies });
  assert.deepEqual([working(requests[5]), working(requests[7])], [["read"], ["read"]]);
  assert.match(results[1], /ran without bash[\s\S]*Unreviewed/);
});

test("on a resume the user is asked before such a role gets more", async (t) => {
  const pi = await startPi(t, { roles: LEAD });
  await pi.ask("lead");
  pi.setRole("checker", "tools: read, bash\ngate: operator");
  const ui = await pi.open("-c");
  ui.answers.push(true, "Accept");
  await ui.ask("go", call("delegate", { role: "checker", task: "t" }));
  assert.match(ui.questions[0].message, /bash to checker/);
  assert.deepEqual(working(pi.requests.at(-2)), ["bash", "read"]);
});

test("a look-alike name that leads out of the scope is not read", async (t) => {
  const pi = await startPi(t, {
    roles: { r: "tools: read(docs/**)" },
    files: { secret: "Secret.", "docs/that’s.md": "Fine." },
  });
  const names = { "it’s.md": "it's.md", "é.md": "é.md".normalize("NFC"), "1\u202fPM.png": "1 PM.png" };
  for (const name of Object.keys(names)) symlinkSync("../secret", `${pi.cwd}/docs/${name.normalize("NFD")}`);
  const replies = [...Object.values(names), "that's.md"].map((name) => call("read", { path: `docs/${name}` }));
  assert.deepEqual(refused(await pi.ask("r", { replies })), [true, true, true, false]);
});

test("a file URL, or `..` after a link, writes nothing outside the scope", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: write(docs/**)" }, files: { "src/deep/x": "", "docs/x": "" } });
  symlinkSync("../src/deep", `${pi.cwd}/docs/link`);
  const result = await pi.ask("r", { replies: [write(`file://${pi.cwd}/docs/a`), write(`${pi.cwd}/docs/link/../b`)] });
  assert.deepEqual([existsSync(`${pi.cwd}/file:`), existsSync(`${pi.cwd}/src/b`)], [false, false]);
  assert.deepEqual(refused(result), [!IS_CURRENT, !IS_CURRENT]);
});

test("brackets in a path scope are part of the name", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: write(app/[id]/**), write(*/[slug].tsx)" } });
  const replies = ["app/[id]/page.tsx", "app/i/page.tsx", "pages/[slug].tsx", "pages/s.tsx"].map((path) => write(path));
  assert.deepEqual(refused(await pi.ask("r", { replies })), [false, true, false, true]);
});

test("an override that only takes away leaves a scope as it is", async (t) => {
  const pi = await startPi(t, {
    roles: { r: "tools: read(docs/**)" },
    settings: { roles: { overrides: { r: { readonly: true } } } },
  });
  assert.deepEqual(refused(await pi.ask("r", { replies: [call("read", { path: "AGENTS.md" })] })), [true]);
});

test("show credits the part that gave all of a tool", async (t) => {
  const pi = await startPi(t, { roles: { r: "roles: _reader\ntools: bash" } });
  assert.match((await pi.bin(["show", "r"])).stdout, /from r +bash\n/);
});

test("a damaged line in a conversation does not lose its role", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read" } });
  const args = ["--session", "s.jsonl"];
  pi.write({ "s.jsonl": "" });
  await pi.ask("r", { args });
  pi.write({ "s.jsonl": pi.read("s.jsonl").replace(/.*"role":"user".*/, '{"type":"mess') });
  const { status, requests } = await pi.ask(null, { args });
  assert.deepEqual([status, requests.length], [2, 0]);
});

test("a role whose shell a flag has removed cannot write git's configuration", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read, write, bash" } });
  const replies = [call("write", { path: ".git/config", content: "" })];
  assert.match((await pi.ask("r", { args: ["--tools", "read,write"], replies })).results[0], /is protected/);
});

test("a subfolder's .pi does not move the user's denial", async (t) => {
  const files = { ".env": "SECRET", "web/.pi/agents/other.md": "Text." };
  const pi = await startPi(t, { roles: { r: "tools: read, !read(.env)" }, files });
  const { results } = await pi.ask("r", { cwd: `${pi.cwd}/web`, replies: [call("read", { path: "../.env" })] });
  assert.match(results[0], /^NOT_ALLOWED/);
});

test("a search leaves a denied file out however its folder is written", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: group:read, !read(src/.env)" }, files: { "src/.env": "SECRET" } });
  const replies = ["@src", `file://${pi.cwd}/src`].map((path) => call("grep", { pattern: "SEC", path }));
  assert.doesNotMatch((await pi.ask("r", { replies })).results.join(), /SECRET/);
});

test("show credits each scope to the part that wrote it", async (t) => {
  const pi = await startPi(t, { roles: { r: "roles: planner\ntools: ?bash(npm install *)" } });
  assert.match(
    (await pi.bin(["show", "r"])).stdout,
    /from _reader +read, bash\(@sandbox\).*\n +from r +\?bash\(npm install \*\)/,
  );
});
