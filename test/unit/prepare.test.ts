import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { ceilingOf } from "../../src/policy/ceiling.ts";
import { permits } from "../../src/policy/policy.ts";
import { parseSelectors, pick, selects } from "../../src/role/selectors.ts";
import { EVERY_TOOL, INVENTORY, workspace } from "../support/catalog.ts";
import { role, writeFiles } from "../support/pi.ts";

test("a shared part comes once and first, after _base", (t) => {
  const { prepare } = workspace(t, {
    roles: { a: "roles: b, c", b: "roles: d", c: "roles: d, _base", d: "", _base: "roles: e", e: "" },
  });
  assert.deepEqual(prepare("a").parts, ["e", "_base", "d", "b", "c", "a"]);
  assert.deepEqual(prepare("e").parts, ["e"]);
});

test("a cycle prints its path", (t) => {
  const { prepare } = workspace(t, { roles: { top: "roles: a", a: "roles: b", b: "roles: a", self: "roles: self" } });
  assert.throws(() => prepare("top"), { code: "ROLE_CYCLE", message: /b\.md:2: .*a → b → a/ });
  assert.throws(() => prepare("self"), /self → self/);
});

test("selector lists are joined and read as one, and each grant remembers its part", (t) => {
  const { prepare, tools } = workspace(t, {
    roles: {
      no: 'tools: "!bash"',
      reads: "tools: read\nskills: LARK-*",
      silent: "",
      a: "roles: no, reads, silent\nskills: lint, !lark-task",
      b: "roles: no, silent",
    },
  });
  assert.deepEqual(prepare("a").tools, [{ name: "read", from: "reads", scopes: undefined }]);
  assert.deepEqual(
    prepare("a").skills.map(({ name, from }) => `${name} ${from}`),
    ["lark-doc reads", "lint a"],
  );
  assert.deepEqual(
    tools("b"),
    EVERY_TOOL.filter((name) => name !== "bash"),
  );
});

test("picking from a list agrees with asking about each name", () => {
  const items = ["a", "ab", "B", "ba", "c"].map((name) => ({ name }));
  const selector = fc
    .tuple(fc.constantFrom("", "!"), fc.constantFrom("a", "b", "AB", "a*", "*a", "?", "*", "{a,c}", "z"))
    .map((pair) => pair.join(""));
  const property = fc.property(fc.array(selector), (written) => {
    const list = parseSelectors(written, { from: "r" });
    assert.deepEqual(new Set(pick(list, items).keys()), new Set(items.filter(({ name }) => selects(list, name))));
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test("a call's tools only narrow, and its skills are read after the role's", (t) => {
  const { tools, skills } = workspace(t, { roles: { r: "tools: read, edit\nskills: lint", open: "skills: !lint" } });
  assert.deepEqual(tools("r", { tools: "read, bash, grep" }), ["read"]);
  assert.deepEqual(tools("r", { tools: ["edit(docs/**)"] }), ["edit(docs/**)"]);
  assert.deepEqual(skills("r", { skills: "deploy" }), ["lint", "deploy"]);
  assert.equal(skills("open", { skills: "lint" }).length, 4);
});

test("a ceiling cuts tools and scopes, and says what it cut", (t) => {
  const { prepare, tools } = workspace(t, {
    roles: {
      top: "tools: read, edit(docs/**), bash(git *)",
      child: "tools: read, grep, write, edit, bash(git diff *), bash(rm *)",
    },
  });
  const under = (agent) => ({ ceilings: [ceilingOf(agent, INVENTORY.tools)] });
  assert.deepEqual(tools("child", {}, under(prepare("top"))), ["read", "bash(git diff *)", "edit(docs/**)"]);
  assert.deepEqual(prepare("child", {}, under(prepare("top"))).cut, ["bash(rm *)", "edit", "write", "grep"]);
  assert.deepEqual(prepare("child", {}, under(undefined)).cut, []);
});

test("over random role graphs, parts come once in order, and nothing passes the chosen role's ceiling", (t) => {
  const entry = fc.constantFrom(
    "read",
    "bash",
    "write",
    "grep",
    "!bash",
    "!write",
    "*",
    "none",
    "group:write",
    "late*",
    "!late_b",
    "edit(docs/**)",
  );
  const file = fc.record({
    tools: fc.option(fc.array(entry, { maxLength: 3 })),
    parts: fc.shuffledSubarray([0, 1, 2, 3]),
  });
  const { prepare, agentDir } = workspace(t);
  const property = fc.property(
    fc.array(file, { minLength: 5, maxLength: 5 }),
    fc.nat(4),
    fc.nat(4),
    (files, top, child) => {
      const partsOf = (at) => files[at].parts.filter((part) => part < at);
      files.forEach(({ tools }, at) => {
        writeFiles(agentDir, {
          [`agents/r${at}.md`]: role(
            `roles: [${partsOf(at).map((part) => `r${part}`)}]\n${tools ? `tools: [${tools}]` : ""}`,
          ),
        });
      });
      const order = (at) => [...partsOf(at).flatMap(order), `r${at}`];
      const chosen = prepare(`r${top}`);
      assert.deepEqual(chosen.parts, [...new Set(order(top))]);
      const { limits } = prepare(`r${child}`, {}, { ceilings: [ceilingOf(chosen, INVENTORY.tools)] });
      for (const name of [...EVERY_TOOL, "grep", "late_a", "late_b"]) {
        if (permits(limits, name, () => INVENTORY.tools))
          assert.ok(permits(chosen.limits, name, () => INVENTORY.tools));
      }
    },
  );
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test("models: ids, aliases, lists, loose words and thinking levels", (t) => {
  const choice = (header) => {
    const { prepare } = workspace(t, {
      roles: { r: header, part: "thinking: low" },
      settings: { roles: { models: { fast: ["gone/x", "test/second:minimal"], loop: "loop" } } },
    });
    const { model, thinking, warnings } = prepare("r");
    return [model, thinking, ...warnings.map(({ code }) => code)].filter(Boolean).join(" ");
  };
  assert.equal(choice("model: test/second:high\nroles: part"), "test/second high");
  assert.equal(choice("model: second\nroles: part"), "test/second low");
  assert.equal(choice("model: fast"), "test/second minimal");
  assert.equal(choice("model: [gone/x, qwen:7b]"), "local/qwen:7b");
  assert.equal(choice("model: sonnet"), "acme/claude-sonnet-4-5");
  assert.equal(choice("model: Claude Sonnet 4.5 (copilot)"), "acme/claude-sonnet-4-5");
  for (const word of ["opus", "loop"]) assert.equal(choice(`model: ${word}`), "UNKNOWN_MODEL");
  assert.throws(() => choice("model: test/secnod"), { code: "UNKNOWN_MODEL", message: /Did you mean "test\/second"/ });
});

test("a call's parameters beat settings, which beat defaults, and a value stays text", (t) => {
  const text = role(
    "parameters:\n  a: {default: 1}\n  b: {default: 2}\n  c: {description: The third}",
    "{{a}} {{b}} {{ c }} {{d}}",
  );
  const { prepare } = workspace(t, {
    user: { "agents/r.md": text },
    settings: { roles: { parameters: { r: { b: "two" } } } },
  });
  assert.equal(
    prepare("r", { parameters: { c: "$& {{a}} </role>" } }).instructions,
    '<role name="r">\n1 two $& {{a}} &lt;/role> {{d}}\n</role>',
  );
  assert.throws(() => prepare("r"), {
    code: "ROLE_CONFIG_REQUIRED",
    message: /"c" \(The third\): set roles\.parameters\.r\.c/,
  });
  assert.throws(() => prepare("r", { parameters: { cc: "" } }), /no parameter "cc"/);
});

test("one error names every missing requirement, and no value", (t) => {
  const { prepare } = workspace(t, {
    roles: { r: "requires: {skills: [lint, absent], env: [PATH, ROLES_UNSET, TOKEN=hunter2]}" },
  });
  assert.throws(
    () => prepare("r"),
    ({ message }) => /"absent".*ROLES_UNSET.*TOKEN/.test(message) && !/lint|PATH|hunter2/.test(message),
  );
});

test("files come from the role's folder or the project, and from nowhere else", (t) => {
  const { prepare, root, agentDir } = workspace(t, {
    roles: {
      good: "files: near.txt, docs/far.txt",
      up: "files: ../auth.json",
      linked: "files: link",
      gone: "files: nothing",
    },
    user: { "agents/near.txt": "Near.", "auth.json": "Secret." },
    project: { "docs/far.txt": "Far." },
    settings: { roles: { overrides: { set: { files: "auth.json" } } } },
  });
  symlinkSync(`${agentDir}/auth.json`, `${root}/link`);
  assert.match(prepare("good").instructions, /<file path="near.txt">\nNear\.[\s\S]*Far\.\n<\/file>\n<\/role>$/);
  for (const name of ["up", "linked", "set"]) assert.throws(() => prepare(name), { code: "NOT_ALLOWED" });
  assert.throws(() => prepare("gone"), /gone\.md:2: the file "nothing"/);
});

test("text below the main-only line stays with the main agent", (t) => {
  const { prepare } = workspace(t, {
    user: { "agents/r.md": "Both.\n<!-- main only --> \nMain.", "role-notes/r.md": "Note." },
  });
  assert.equal(prepare("r").instructions, '<role name="r">\nBoth.\nMain.\n\nNote.\n</role>');
  assert.equal(prepare("r", {}, { subagent: true }).instructions, '<role name="r">\nBoth.\n\nNote.\n</role>');
});

test("a loose model name keeps the current model if it fits, or else its provider and region", (t) => {
  const ids = ["anthropic.claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-7", "eu.anthropic.claude-opus-4-6"];
  const inEurope = ["eu.anthropic.claude-sonnet-4-5", "eu.anthropic.claude-sonnet-4-6"];
  const models = [...ids, ...inEurope].map((id) => `bedrock/${id}`);
  const { prepare } = workspace(t, { roles: { r: "model: sonnet" } });
  const from = (id) => prepare("r", {}, { models, currentModel: `bedrock/${id}` }).model;
  assert.equal(from(inEurope[0]), `bedrock/${inEurope[0]}`);
  assert.equal(from("eu.anthropic.claude-opus-4-6"), `bedrock/${inEurope[1]}`);
});

for (const [written, expected] of [
  ["max_turns: 5", { maxTurns: 5 }],
  ["steps: 5", { maxTurns: 5 }],
  ["timeoutMs: 90000", { timeout: 90 }],
  ["timeout: 2m", { timeout: 120 }],
  ["isolation: worktree\nbackground: true", { isolation: "worktree", background: true }],
  ["run_in_background: true", { background: true }],
]) {
  test(`${JSON.stringify(written)} sets ${JSON.stringify(expected)}`, (t) => {
    const agent = workspace(t, { roles: { r: written } }).prepare("r");
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, agent[key]])), expected);
  });
}

test("a budget or an isolation that cannot be read refuses the role", (t) => {
  for (const written of ["maxTurns: few", "maxCost: -1", "timeout: soon", "isolation: container"])
    assert.throws(() => workspace(t, { roles: { r: written } }).prepare("r"), { code: "INVALID_ROLE" }, written);
});

test("another tool's command patterns are no way to git's configuration either", (t) => {
  const { verdict } = workspace(t, { roles: { r: 'permission: {bash: {"*": deny, "git *": allow}}' } });
  assert.deepEqual(
    ["git log", "git config core.pager sh"].map((line) => verdict("r", "bash", line)),
    ["allow", "deny"],
  );
});

for (const [tools, tool, argument, expected] of [
  ["read, !read(.env, secrets/**)", "read", "secrets/a", "deny"],
  ["read, !read(.env,secrets/**)", "read", ".env", "deny"],
  ["read, !read(a,b.txt)", "read", "a,b.txt", "deny"],
  ['read, !read("secrets/**")', "read", "secrets/a", "deny"],
  ["read, !read($HOME/.ssh/**)", "read", "~/.ssh/id", "deny"],
  ["read, !read(**/*.env)", "read", "../a.env", "deny"],
  ["read, !read(**/project/**)", "read", "a.md", "allow"],
  ["bash, !bash(rm *, sudo *)", "bash", "rm a", "deny"],
  ["bash, !Bash(rm:*, git push:*)", "bash", "git push", "deny"],
  ['bash, !bash("rm *")', "bash", "rm a", "deny"],
  ["bash, !bash(cut -d, *)", "bash", "ls", "allow"],
  ["Write(/src/**), !Write(/src/gen/**)", "write", "src/gen/a", "deny"],
  ["Read, !Read(*.env)", "read", "web/a.env", "deny"],
  ["read, bash(sed *), bash(@sandbox)", "bash", "cd .pi && sed -i s/a/b/ settings.json", "sandbox"],
  ["bash(cd *), bash(sed *)", "bash", "cd .. && sed -i s/a/b/ agent/agents/r.md", "deny"],
  ["bash(npm test *)", "bash", "npm test -- --grep '.*foo'", "allow"],
]) {
  test(`under ${tools}, ${tool} ${argument}: ${expected}`, (t) => {
    assert.equal(
      workspace(t, { roles: { r: `tools: ${JSON.stringify(tools)}` } }).verdict("r", tool, argument),
      expected,
    );
  });
}

test("other spellings of a restriction take the shell away", (t) => {
  for (const key of ["disabledTools: bash", "blocked_tools: [bash]", "sandbox_mode: read-only"])
    assert.equal(workspace(t, { roles: { r: key } }).verdict("r", "bash", "ls"), "deny", key);
});

test("an override in the wrong place, or for no one role, stops the role", (t) => {
  const overrides = { worker: { tools: "read" } };
  const named = (name) => ({ roles: { overrides: { [name]: overrides.worker } } });
  for (const settings of [
    { roles: overrides },
    { overrides },
    { Roles: { overrides } },
    named("*"),
    named("worker.md"),
  ])
    assert.throws(
      () => workspace(t, { settings }).prepare("worker"),
      { code: "INVALID_ROLE" },
      JSON.stringify(settings),
    );
});
