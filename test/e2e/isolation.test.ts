import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { applyBranch } from "../../src/subagents/worktree.ts";
import { example } from "../support/pi.ts";
import { bash, delegate, held, read, startTeam, together, write } from "../support/team.ts";

const roles = {
  apart: "isolation: worktree",
  gated: "isolation: worktree\ngate: operator",
  docs: "isolation: worktree\ntools: read, write(docs/**), bash(@sandbox)",
  writer: "isolation: worktree\ntools: read, write",
};
const files = { "shared.txt": "old\n", "staged.txt": "old\n", "docs/index.md": "", ".gitignore": "*.log\n" };

test("with isolation, in a repository that has uncommitted work", async (t) => {
  const pi = await startTeam(t, { roles, files });
  pi.makeRepository();
  pi.write({ "shared.txt": "stashed\n" });
  pi.git("stash", "-q");
  pi.write({ "shared.txt": "unstaged\n", "staged.txt": "staged\n", "untracked.txt": "untracked\n" });
  pi.git("add", "staged.txt");
  const state = () =>
    [["status", "--porcelain"], ["diff"], ["diff", "--cached"], ["stash", "list"], ["log"]].map((args) =>
      pi.git(...args),
    );
  const branches = () => pi.git("branch", "--list", "pi-roles/*");
  const ui = await pi.open();
  const run = async (role, task, ...replies) => {
    pi.script(task, ...replies);
    const result = (await pi.say(ui, delegate(role, task))).results.at(-1);
    return { result, results: pi.requestsOf(task).at(-1).results, ...(await pi.ended(task)) };
  };

  const tasks = Array.from({ length: 8 }, (_, index) => `w${index}`);
  await t.test("eight workers start from that work, each leaves a branch, and the user's is untouched", async () => {
    const before = state();
    const waits = tasks.map(held);
    for (const [index, task] of tasks.entries())
      pi.script(task, bash("cat shared.txt staged.txt untracked.txt"), waits[index]);
    const saying = pi.say(ui, together(...tasks.map((task) => delegate("apart", task))));
    for (const { results } of await Promise.all(waits.map(({ reached }) => reached)))
      assert.equal(results[0].trim(), "unstaged\nstaged\nuntracked");
    for (const [index, task] of tasks.entries())
      waits[index].release(write(index < 6 ? task : "shared.txt", `${task}\n`));
    for (const result of (await saying).results)
      assert.match(result, /on the branch pi-roles\/apart-\w+ \(1 file changed.*not applied/);
    assert.deepEqual([state(), branches().split("\n").length], [before, 8]);
  });

  await t.test("applying them in turn works, or names the conflict", async () => {
    const conflicts = [];
    for (const task of tasks) conflicts.push((await applyBranch((await pi.ended(task)).branch)).conflicts);
    assert.deepEqual(conflicts, [...Array(7).fill([]), ["shared.txt"]]);
    assert.deepEqual([pi.read("w5"), pi.read("shared.txt")], ["w5\n", "w6\n"]);
  });

  await t.test("a run without changes leaves nothing behind", async () => {
    const before = branches();
    assert.equal((await run("apart", "idle", read())).result, "report of idle");
    assert.deepEqual(
      [branches(), readdirSync(`${pi.agentDir}/pi-roles/worktrees`), pi.git("worktree", "list").split("\n").length],
      [before, [], 1],
    );
  });

  await t.test("the parent is told of files that git ignores, which are not kept", async () => {
    assert.match((await run("apart", "ignored", write("out.log"))).result, /Not kept.*out\.log/);
  });

  await t.test("scopes are rooted in the worktree", async () => {
    const { files } = await run("docs", "scoped", together(write("docs/a"), write("b"), write(`${pi.cwd}/docs/c`)));
    assert.deepEqual([files, readdirSync(`${pi.cwd}/docs`)], [["docs/a"], ["index.md"]]);
  });

  await t.test("the sandbox is rooted in the worktree", async (t) => {
    const line = `echo > docs/d; echo > e; echo > ${pi.cwd}/docs/f; git status --short`;
    const { files, results } = await run("docs", "sandboxed", bash(line));
    if (pi.requestsOf("sandboxed")[0].system.includes("no sandbox here")) return t.skip("no sandbox here");
    assert.deepEqual([files, readdirSync(`${pi.cwd}/docs`)], [["docs/d"], ["index.md"]]);
    assert.match(results[0], /\?\? docs\/d/);
  });

  await t.test("protected paths and the user's own checkout cannot be written", async () => {
    const paths = [".pi/agents/x.md", ".git", "../../../agents/writer.md", `${pi.cwd}/mine`];
    const { results, files } = await run(
      "writer",
      "protected",
      together(...paths.map((path) => write(path)), write("fine")),
    );
    assert.deepEqual(
      [results.map((text) => text.startsWith("NOT_ALLOWED")), files],
      [[true, true, true, true, false], ["fine"]],
    );
  });

  await t.test("the child is told that it works on a copy, and its prompt does not name the checkout", async () => {
    await run("apart", "told");
    const { system } = pi.requestsOf("told")[0];
    assert.match(system, /a copy of the user's checkout[\s\S]*worktrees\/\w+\/AGENTS\.md/);
    assert.ok(!system.includes(pi.cwd));
  });

  await t.test("a shell line that names the checkout is refused", async () => {
    const lines = [
      `cd ${pi.cwd} && echo > leak`,
      'echo > "$HOME"/project/leak',
      "echo > ~/project/leak",
      `echo ${pi.cwd}-2`,
    ];
    const { results } = await run("apart", "named", together(...lines.map(bash)));
    assert.deepEqual(
      [results.map((text) => text.startsWith("NOT_ALLOWED")), existsSync(`${pi.cwd}/leak`)],
      [[true, true, true, false], false],
    );
  });

  await t.test("the branch of an isolated child's isolated child is named at the top, and can be applied", async () => {
    pi.script("inner", write("by-inner"));
    const { result } = await run("apart", "outer", write("by-outer"), delegate("apart", "inner"));
    const { id, branch } = await pi.ended("inner");
    assert.ok(result.includes(branch.name), result);
    await ui.command(`/roles runs ${id} --apply`);
    assert.deepEqual([pi.read("by-inner"), existsSync(`${pi.cwd}/by-outer`)], ["x", false]);
  });

  await t.test("Accept for such a child applies its changes to its parent's copy", async () => {
    ui.answers.push("Accept");
    pi.script("gated inner", write("accepted-below"));
    const { files } = await run("apart", "above gate", delegate("gated", "gated inner"));
    assert.deepEqual([files, existsSync(`${pi.cwd}/accepted-below`)], [["accepted-below"], false]);
  });

  await t.test("a run that fails keeps its changes, its own children's too", async () => {
    pi.script("helper", write("by-helper"));
    const { result, files } = await run("apart", "failing", write("half"), delegate("r", "helper"), {
      status: 400,
      error: "gone",
    });
    assert.match(result, /failed.*gone[\s\S]*on the branch/);
    assert.deepEqual([files, existsSync(`${pi.cwd}/by-helper`)], [["by-helper", "half"], false]);
  });

  await t.test("a handle's next task goes on from its branch", async () => {
    pi.script("step", write("one"), "first", write("two"));
    const { results } = await pi.say(ui, ...["step", "next"].map((task) => delegate("apart", task, { handle: "h" })));
    assert.match(results.at(-1), /Changed: one, two/);
    assert.equal((await pi.ended("next")).branch.name, (await pi.ended("step")).branch.name);
  });

  await t.test("Accept at the gate applies the changes", async () => {
    ui.answers.push("Accept");
    const { result } = await run("gated", "accepted", write("yes", "new text"));
    assert.match(result, /The user accepted this answer[\s\S]*applied to the working tree/);
    assert.match(ui.notices.at(-1), /report of accepted[\s\S]*\+new text/);
    assert.equal(pi.read("yes"), "new text");
  });

  await t.test("Accept names a conflict with what the user has changed meanwhile", async () => {
    ui.answers.push("Accept");
    const { result } = await run(
      "gated",
      "clash",
      write("shared.txt", "theirs\n"),
      () => pi.write({ "shared.txt": "mine\n" }) ?? "done",
    );
    assert.match(result, /Nothing was applied, because of a conflict in shared\.txt/);
    assert.equal(pi.read("shared.txt"), "mine\n");
  });

  await t.test("Reject applies nothing, and keeps the branch", async () => {
    ui.answers.push("Reject");
    const { result, branch } = await run("gated", "rejected", write("no"));
    assert.match(result, /The user rejected this answer/);
    assert.deepEqual([existsSync(`${pi.cwd}/no`), pi.git("show", `${branch.name}:no`)], [false, "x"]);
  });
});

test("outside git an isolated role is refused before any request", async (t) => {
  const pi = await startTeam(t, { roles });
  const { results, requests } = await pi.print(delegate("apart", "a"));
  assert.match(results[0], /NOT_ALLOWED.*needs a git repository/);
  assert.equal(requests.length, 2);
});

test("tools that an extension has bound to Pi's own folder act in the worktree", async (t) => {
  const pi = await startTeam(t, { roles, files, home: { "extensions/bound.ts": example("built-in-tool-renderer") } });
  pi.makeRepository();
  pi.script("a", write("shared.txt", "new\n"), read("shared.txt"), bash("cat shared.txt > copy.txt"));
  const { results } = await pi.print(delegate("apart", "a"));
  assert.match(results[0], /Changed: copy\.txt, shared\.txt/);
  assert.deepEqual([pi.requestsOf("a").at(-1).results[1].trim(), pi.git("status", "--short")], ["new", ""]);
});
