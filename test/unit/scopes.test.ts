import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { test } from "node:test";
import { decide } from "../../src/policy/decide.ts";
import { pathsFor } from "../../src/policy/paths.ts";
import { parseTools } from "../../src/role/tools.ts";
import { scratch, writeFiles } from "../support/pi.ts";

/** The verdict under one list of scopes for each limit, unless it is "allow". */
function objection(tool, input, lists, place = {}) {
  const rules = lists.map((scopes) =>
    parseTools(
      scopes.map((scope) => `${tool}(${scope})`),
      { from: "r" },
      [],
    ),
  );
  const surroundings = {
    cwd: "/project",
    root: "/project",
    pathsFor,
    skills: () => [],
    protectedPaths: () => [],
    ...place,
  };
  const { verdict } = decide({ lists: rules, tools: () => [], surroundings }, { tool, input });
  return verdict === "allow" ? undefined : verdict;
}
const commandObjection = (command, lists) => objection("bash", { command }, lists);

const SCOPES = [["git diff *", "git status", "grep *", 'git commit -m "a b"']];

for (const line of [
  "git diff",
  "git diff --stat HEAD@{1} -- 'a b' src/*.ts",
  "git status && git diff | grep -n 'a;b $(x)'",
  '"git" d\\iff 2>&1',
  "git diff 2>/dev/null # ; rm x",
  "git commit -m 'a b'",
]) {
  test(`${line} is allowed`, () => assert.equal(commandObjection(line, SCOPES), undefined));
}

for (const line of [
  "git difftool",
  "git status -s",
  "git -c core.pager=sh diff",
  "git commit -m a b",
  "git diff; rm x",
  "git diff\nrm x",
  "git diff & rm x",
  "git diff || rm x",
  "git diff | sh",
  "git diff $(rm x)",
  'git diff "`rm x`"',
  "git diff $HOME",
  "git diff [$(id)]",
  "git diff $'\\x2d-output=x'",
  "git diff <(rm x)",
  "git diff > x",
  "git diff >& x",
  "git diff &>> x",
  "> x",
  "git diff --output=x",
  "git diff --outpu{t,t}=x",
  "grep x <<EOF\n$(rm x)\nEOF",
  "PAGER=sh git diff",
  "(git diff)",
  "git() { rm x; }; git diff",
  "for a in 1; do git diff; done",
  "git diff 'open",
]) {
  test(`${JSON.stringify(line)} is refused`, () => assert.ok(commandObjection(line, SCOPES)));
}

test("a command must fit every limit in force", () => {
  const both = [["git *"], ["git diff *", "ls *"]];
  assert.deepEqual(
    ["git diff", "git log", "ls"].map((line) => !commandObjection(line, both)),
    [true, false, false],
  );
});

test("a path is judged where it really leads", (t) => {
  const root = scratch(t);
  writeFiles(root, { "docs/a.md": "", "docs/sub/b.md": "", "src/deep/x": "" });
  symlinkSync("../src/new", `${root}/docs/dangling`);
  symlinkSync("../src/deep", `${root}/docs/out`);
  symlinkSync("out/../new", `${root}/docs/crooked`);
  symlinkSync("loop", `${root}/docs/loop`);
  const allows = (path, tool = "write", scope = "docs/**", cwd = root) =>
    !objection(tool, { path }, [[scope]], { cwd, root });

  for (const path of ["docs/.env", "./docs/new/deep.md", `${root}/docs/a.md`, "src/../docs/a.md"])
    assert.ok(allows(path), path);
  for (const path of [
    "docs2/a",
    "docs/../a",
    "../docs/a",
    "~/docs/a",
    `file://${root}/src/a`,
    "docs/dangling",
    "docs/crooked",
    "docs/out/x",
    "docs/loop",
  ]) {
    assert.ok(!allows(path), path);
  }
  assert.ok(!allows("../outside", "write", "**"));
  assert.ok(!allows("@../outside", "write", "**"));
  assert.ok(allows("a.md", "write", "docs/**", `${root}/docs`));
  assert.deepEqual(
    [
      allows("docs", "grep"),
      allows(".", "grep"),
      allows("docs/sub", "grep", "docs/*"),
      allows("docs/a.md", "grep", "docs/*"),
    ],
    [true, false, false, true],
  );
});
