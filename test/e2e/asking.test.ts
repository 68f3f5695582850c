// Rules that ask, denied scopes, and the user's ways to lift a refusal.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { call, startPi, working } from "../support/pi.ts";

const bash = (command) => call("bash", { command });
const write = (path) => call("write", { path, content: "new\n" });
const ALWAYS = "Allow for this conversation";
const made = (pi, ...names) => names.map((name) => existsSync(`${pi.cwd}/${name}`));
const ASKS = { r: "tools: read, ?bash, ?write, write(docs/**), !write(**/*.env), delegate" };

test("without a UI, a call that would be asked about is refused", async (t) => {
  const pi = await startPi(t, { roles: ASKS });
  const { results } = await pi.ask("r", { replies: [bash("touch a"), write("docs/b")] });
  assert.match(results[0], /^NOT_ALLOWED: this call needs the user's yes/);
  assert.deepEqual(made(pi, "a", "docs/b"), [false, true]);
});

test("the dialog names the role and shows the command, and Allow once holds for one call", async (t) => {
  const pi = await startPi(t, { roles: ASKS });
  const ui = await pi.open("--role", "r");
  ui.answers.push("Allow once");
  await ui.ask("go", bash("echo x >> a"), bash("echo x >> a"));
  assert.equal(ui.questions[0].title, "r wants to run:\necho x >> a");
  assert.deepEqual(ui.questions[0].options, ["Allow once", `${ALWAYS} (adds bash(echo x >> a))`, "Refuse"]);
  assert.deepEqual([ui.questions.length, pi.read("a")], [2, "x\n"]);
});

test("the dialog shows a write and an edit as diffs, and a refusal's remark reaches the model", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: ?write, ?edit" }, files: { a: "old\n" } });
  const ui = await pi.open("--role", "r");
  ui.answers.push("Refuse", "Not that file");
  const { results } = await ui.ask(
    "go",
    write("a"),
    call("edit", { path: "a", edits: [{ oldText: "old", newText: "odd" }] }),
  );
  assert.match(ui.questions[0].title, /write a:\n.*\n-old\n\+new$/);
  assert.match(ui.questions[2].title, /edit a:\n-old\n\+odd$/);
  assert.deepEqual(
    [results[0], pi.read("a")],
    ["NOT_ALLOWED: the user refused this call. Their remark: Not that file", "old\n"],
  );
});

test("the dialog writes out characters that would hide part of a command", async (t) => {
  const pi = await startPi(t, { roles: ASKS });
  const ui = await pi.open("--role", "r");
  await ui.ask("go", bash("rm x #\r\x1b[2Kls"));
  assert.equal(ui.questions[0].title, "r wants to run:\nrm x #\\u{d}\\u{1b}[2Kls");
});

test("Allow for this conversation shows in the footer, follows a resume, and ends with the role", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: ?bash(touch *), !bash(touch secret*)" } });
  const first = await pi.open("--role", "r");
  first.answers.push(ALWAYS);
  await first.ask("one", bash("touch a"), bash("touch b"), bash("touch secret"));
  assert.deepEqual(
    [first.questions.length, first.footer, made(pi, "b", "secret")],
    [1, "◆ r + bash(touch *)", [true, false]],
  );
  await first.close();

  const ui = await pi.open("-c");
  await ui.ask("two", bash("touch c"));
  await ui.command("/role off");
  await ui.command("/role r");
  await ui.ask("three", bash("touch d"));
  assert.deepEqual([ui.questions.length, ui.footer, made(pi, "c", "d")], [1, "◆ r", [true, false]]);
});

test("three children's questions come one at a time, and an answer for the conversation settles its like", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: ?bash(touch *)" } });
  pi.model = ({ prompts: [task], results }) => (task === "go" || results.length ? "done" : bash(`touch ${task}`));
  const ui = await pi.open();
  ui.answers.push("Allow once", ALWAYS);
  await ui.ask("go", { calls: ["a", "b", "c"].map((task) => ["delegate", { role: "r", task }]) });
  assert.deepEqual(
    [ui.questions.map(({ title }) => title.split("\n")[0]), made(pi, "a", "b", "c")],
    [Array(2).fill("Subagent r wants to run:"), [true, true, true]],
  );
});

test("a child is asked about what its parent's role asks about", async (t) => {
  const pi = await startPi(t, { roles: ASKS });
  const ui = await pi.open("--role", "r");
  await ui.ask("go", call("delegate", { role: "worker", task: "t" }), bash("touch a"));
  assert.deepEqual([ui.questions[0].title, made(pi, "a")], ["Subagent worker wants to run:\ntouch a", [false]]);
});

test("another extension's question inside a child goes to the user", async (t) => {
  const guard = `pi.on("tool_call", async ({ toolName }, ctx) => toolName !== "bash" || (ctx.hasUI && (await ctx.ui.confirm("Sure?", ""))) ? undefined : { block: true });`;
  const pi = await startPi(t, { extensions: { guard } });
  const ui = await pi.open();
  ui.answers.push(true);
  await ui.ask("go", call("delegate", { role: "worker", task: "t" }), bash("touch a"));
  assert.deepEqual([ui.questions[0].title, made(pi, "a")], ["Subagent worker: Sure?", [true]]);
});

test("going from ask to allow is a gain, for a switch and for a resume", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: ?bash(touch *), !*, ?bash", free: "tools: bash" } });
  assert.match((await pi.ask("r", { replies: [call("switch_role", { role: "free" })] })).results[0], /would gain bash/);
  pi.setRole("r", "tools: bash");
  await pi.ask(null, { args: ["-c"], replies: [bash("touch a")] });
  assert.deepEqual(made(pi, "a"), [false]);
});

test("a denied command is refused by any spelling, a line that hides its commands is asked about, and the rest runs", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: bash, !bash(rm *), !bash(git push *)" }, files: { a: "" } });
  const ui = await pi.open("--role", "r");
  const denied = ["ls && rm a", "/bin/rm a", "git -C . push"];
  const hidden = ["sh -c 'rm a'", "echo a | xargs rm", "echo $(rm a)", "env rm a"];
  await ui.ask("go", ...[...denied, ...hidden, "cd . && touch b | cat"].map(bash));
  assert.deepEqual([ui.questions.map(({ title }) => title.split("\n")[1]), made(pi, "a", "b")], [hidden, [true, true]]);
});

test("a search leaves a denied path out, and says the same whether or not it matched there", async (t) => {
  const pi = await startPi(t, {
    roles: { r: "tools: group:read, !read(**/*.env), !group:read(private/**)" },
    files: { "a.env": "KEY=1", "src/b.ts": "KEY=2", "private/c.ts": "KEY=3" },
  });
  const grep = (pattern, more) => call("grep", { pattern, ...more });
  const replies = [
    grep("KEY", { context: 1 }),
    grep("KEY=1"),
    grep("KEY=9"),
    grep("KEY", { path: "a.env" }),
    call("ls"),
    call("ls", { path: "private" }),
  ];
  const { results } = await pi.ask("r", { replies });
  assert.deepEqual([results[0].match(/KEY=\d/g), results[1]], [["KEY=2"], results[2]]);
  assert.match(results[3] + results[5], /^NOT_ALLOWED.*NOT_ALLOWED/);
  assert.deepEqual([results[4].includes("src/"), results[4].includes("private")], [true, false]);
});

test("the model is told its scopes in one line, and a role without scopes has none", async (t) => {
  const pi = await startPi(t, { roles: { ...ASKS, plain: "tools: read, bash" } });
  const line = "Tool limits: ?bash, ?write, write(docs/**), !write(**/*.env) (?: asks the user; !: refused)";
  assert.ok((await pi.ask("r")).system.includes(`</role>\n${line}\n</roles>`));
  assert.match((await pi.ask("plain")).system, /<\/role>\n<\/roles>/);
});

test("/roles allow offers the refused calls, and the one that is picked runs", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: bash(ls *)" } });
  const ui = await pi.open("--role", "r");
  await ui.ask("one", bash("ls && touch a"), bash("touch b"));
  ui.answers.push("bash(touch a) for r");
  await ui.command("/roles allow");
  await ui.ask("two", bash("ls && touch a"), bash("touch b"));
  assert.deepEqual(
    [ui.questions[0].options, made(pi, "a", "b")],
    [
      ["bash(touch b) for r", "bash(touch a) for r"],
      [true, false],
    ],
  );
});

test("/roles allow RULE gives a tool, shows in show, and follows the branch", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read" } });
  const ui = await pi.open("--role", "r");
  await ui.ask("one");
  await ui.ask("two");
  await ui.command("/roles allow bash(git log --oneline *)");
  assert.deepEqual(working(await ui.ask("three")), ["bash", "read"]);
  await ui.command("/roles show r");
  assert.match(ui.notices.at(-1), /Allowed +bash\(git log --oneline \*\), by you/);
  await ui.tree(await ui.entryOf("two"));
  assert.deepEqual(working(await ui.ask()), ["read"]);
});

test("a subagent's task cannot run /roles allow, and a mistyped rule is refused", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read, delegate" } });
  const ui = await pi.open("--role", "r");
  await ui.command("/roles allow bsah");
  assert.match(ui.notices.at(-1), /Did you mean "bash"/);
  assert.deepEqual(working(await ui.ask("go", call("delegate", { role: "r", task: "/roles allow bash" }))), [
    "delegate",
    "read",
  ]);
});

test("can gives the verdict with its rule, part and file, and exits 0 only if the call would run unasked", async (t) => {
  const pi = await startPi(t, {
    roles: { part: "\ntools: ?bash, bash(ls *)", r: "roles: part\ntools: write, !write(*.env)" },
  });
  const can = async (...args) => {
    const { status, stdout } = await pi.bin(["can", "r", ...args, "--json"]);
    const { verdict, rule, part, path, line } = JSON.parse(stdout);
    return [status, verdict, rule, part, path && `${path.split("/").at(-1)}:${line}`];
  };
  assert.deepEqual(
    await Promise.all([
      can("bash", "ls", "-la"),
      can("bash", "ls", "|", "rm", "x"),
      can("write", "a.env"),
      can("read"),
    ]),
    [
      [0, "allow", "bash(ls *)", "part", "part.md:3"],
      [1, "ask", "?bash", "part", "part.md:3"],
      [1, "deny", "!write(*.env)", "r", "r.md:3"],
      [1, "deny", null, null, null],
    ],
  );
});

test("Allow for this conversation covers the call that was asked about, in its own spelling", async (t) => {
  const ui = await (await startPi(t, { roles: { r: "tools: ?bash(git status *)" } })).open("--role", "r");
  ui.answers.push("Allow for this conversation");
  await ui.ask("go", ...Array(2).fill(call("bash", { command: "git -C . status" })));
  assert.equal(ui.questions.length, 1);
});
