import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { ROOT } from "../../scripts/hosts.js";
import { RoleCache } from "../../src/catalog/role-cache.ts";
import { scanFolder } from "../../src/catalog/scan.ts";
import { decide } from "../../src/policy/decide.ts";
import { pathsFor } from "../../src/policy/paths.ts";
import { isNamed, isStricter } from "../../src/policy/policy.ts";
import { unmatched } from "../../src/prepare/unmatched.ts";
import { wildcardsOf } from "../../src/role/dialects/regex.ts";
import { parseRole } from "../../src/role/parse.ts";
import { matchesWildcard } from "../../src/util/patterns.ts";
import { INVENTORY, workspace } from "../support/catalog.ts";
import { role, scratch, writeFiles } from "../support/pi.ts";

const tools = [
  ...INVENTORY.tools,
  ...["powershell", "subagent", "web_fetch", "mcp__tracker__close_item", "mcp__my_wiki__search"].map((name) => ({
    name,
    on: true,
  })),
  { name: "search", on: true, sources: ["x"] },
  { name: "index", on: true, sources: ["x"] },
];

/** The verdict on a call written as `tool` or `tool argument`. A tool that is off counts as denied. */
function verdict({ limits }, root, written, allAreOn = false) {
  const [, tool, argument = "a"] = /^(\S+)(?: (.*))?$/.exec(written);
  if (!allAreOn && !tools.find(({ name }) => name === tool).on && !isNamed(limits, tool)) return "deny";
  const surroundings = {
    cwd: root,
    root,
    pathsFor,
    skills: () => [],
    protectedPaths: () => [],
    hasSandbox: () => true,
  };
  const input = { command: argument, path: argument };
  return decide({ lists: limits, tools: () => tools, surroundings }, { tool, input }).verdict;
}

function load(t, header, file = "r.md") {
  const { prepare, root } = workspace(t, { user: { [`agents/${file}`]: role(header) } });
  return { agent: prepare("r", {}, { tools }), root };
}

const hook = (matcher) => `hooks:\n  PreToolUse:\n    - matcher: ${JSON.stringify(matcher)}`;
const list = (...rules) =>
  `permissions: ${JSON.stringify(rules.map(([action, resource, effect]) => ({ action, resource, effect })))}`;
const CLOSE = "mcp__tracker__close_item";
const WIKI = "mcp__my_wiki__search";

/** A header; the calls that it allows, asks about and denies; and the warning that it gives, if any. */
const MEANINGS = [
  [`tools: Read, Grep\n${hook("Edit, Write")}`, { allow: ["read", "grep"], deny: ["write", "edit"] }, /Edit, Write/],
  [hook("Bash"), { allow: ["edit"], deny: ["bash", "powershell"] }, /without Bash/],
  [hook("^(Edit|Write)$"), { allow: ["read", "bash"], deny: ["edit", "write"] }, /cannot be enforced/],
  [hook("Web.*|Ta.k"), { allow: ["read"], deny: ["web_fetch", "delegate", "subagent"] }, /cannot be enforced/],
  [hook("mcp__tracker__(close|open).*"), { allow: [WIKI], deny: [CLOSE] }, /cannot be enforced/],
  [hook("mcp__my-wiki__.*"), { allow: [CLOSE], deny: [WIKI] }, /cannot be enforced/],
  [`tools: read\n${hook("-Bash, all")}`, { allow: ["read"], deny: ["bash", "edit"] }, /cannot be enforced/],
  ...["^(?!Read)", "[A-Z]ash", "!Bash", "{Edit,Write}", "group:read", "(", "", "*", 7].map((matcher) => [
    hook(matcher),
    { deny: ["read", "bash", "deploy", CLOSE] },
    /without any tools/,
  ]),
  ["hooks:\n  preToolUse:\n    - bash: ./guard.sh", { deny: ["read", "bash"] }, /without any tools/],
  ["hooks:\nPreToolUse:\n- matcher: Bash", { allow: ["read"], deny: ["bash"] }, /without Bash/],
  ["hooks:\n  PostToolUse:\n    - matcher: Bash", { allow: ["bash"] }],
  ["disallowedTools: Bash, Task, NotebookEdit", { allow: ["edit"], deny: ["bash", "powershell", "subagent"] }],
  ["disallowedTools: mcp__tracker", { allow: [WIKI], deny: [CLOSE] }],
  ["disallowedTools: Bash(rm:*)", { deny: ["bash ls"] }, /all of Bash away, as in Claude Code/],
  ["disallowed_tools: none", { allow: ["bash"] }],
  ["permissionMode: Plan", { allow: ["read", "web_fetch"], deny: ["bash", "edit", "deploy", "grep"] }],
  ["permissionMode: dontAsk", { allow: ["read"], deny: ["bash", "edit"] }, /only reading tools/],
  ["permissionMode: acceptEdits", { allow: ["bash", "edit"] }],
  ["tools: Bash(npm run test*)", { allow: ["bash npm run test:unit -w"], deny: ["bash npm run test; rm a"] }],
  ["tools: Bash(git * main)", { allow: ["bash git merge main"], deny: ["bash git merge other"] }],
  ["tools: Bash(* --help *)", { allow: ["bash npm --help x"], deny: ["bash npm --help"] }],
  ["tools: Edit(/src/**)", { allow: ["edit src/a"], deny: ["edit /src/a", "edit lib/src/a", "write src/a"] }],
  [
    "tools: Read(//opt/**), Read(*.md)",
    { allow: ["read /opt/a", "read a/b.md"], deny: ["read opt/a", "read ../b.md"] },
  ],
  ["tools: Edit(./docs), Edit(./a.md)", { allow: ["edit docs/a", "edit a.md"], deny: ["edit b/a.md"] }],
  ["tools: edit(/src/**), read(*.md)", { allow: ["edit /src/a"], deny: ["edit src/a", "read a/b.md"] }],

  ['tools: {"tracker_*": false}', { allow: [WIKI, "bash"], deny: [CLOSE] }],
  ['permission: {"my-wiki_*": deny, tracker_close_item: ask}', { ask: [CLOSE], deny: [WIKI] }],
  ['permission: {"*_search": deny}', { allow: [CLOSE], deny: [WIKI] }],
  ['tools: {"*": false, "tracker*": true}', { allow: [CLOSE], deny: [WIKI, "read", "load_skill"] }],
  ...["edit", "write", "patch"].map((name) => [
    `tools: {${name}: false}`,
    { allow: ["bash"], deny: ["edit", "write"] },
  ]),
  ["tools: {edit: true, write: false}", { allow: ["read"], deny: ["edit", "write"] }],
  ["tools: {write: false, edit: true}", { allow: ["edit"], deny: ["write"] }, /keeps write off/],
  ["tools: {bash: false, grep: true, glob: true}", { allow: ["grep", "find", "edit"], deny: ["bash", "ls"] }],
  ["tools: {read: true, edit: true}", { allow: ["read", "write"], deny: ["bash"] }, /only the tools that it names/],
  [
    'tools: {"*": false, all: true, "group:write": true, "{bash,x}": true, "read, bash": true}',
    { deny: ["edit", "bash"] },
    /no installed tool matches "all"/,
  ],
  ["tools: {bash: false}\npermission: {bash: allow}", { deny: ["bash"] }, /cannot give back bash/],
  ["tools: read\npermission: {bash: ask, edit: allow, grep: allow}", { deny: ["bash", "edit", "grep"] }],
  ["permission: {edit: ask, bash: ask}", { allow: ["read"], ask: ["edit", "write", "bash", "powershell"] }],
  ["permission: ask", { ask: ["read", "bash", "deploy"] }],
  ['permission: {"*": deny, read: allow, grep: allow}', { allow: ["read", "grep"], deny: ["read /etc/hosts", "bash"] }],
  [
    'permission:\n  bash:\n    "*": ask\n    "git *": allow\n    "git push*": deny',
    { allow: ["bash git", "bash git log"], ask: ["bash git log; ls"], deny: ["bash ls && git push", "powershell"] },
  ],
  ['permission: {bash: {"rm *": deny, "*": allow}}', { allow: ["bash ls"], deny: ["bash rm a"] }, /here they hold/],
  ['permission: {bash: {"*": deny, "@sandbox": allow}}', { deny: ["bash ls"] }],
  [
    'permission: {edit: {"*": deny, "docs/*": allow, "*.{a,b}": allow, "[x]?": allow}}',
    { allow: ["write docs/a/b", "edit c.{a,b}", "edit [x]1"], deny: ["write src/docs/a", "edit c.a", "edit x1"] },
  ],
  [
    'permission: {read: {"*.env": deny, "ok.env": allow, "$HOME/.ssh/*": deny}}',
    { allow: ["read a", "read ok.env"], deny: ["read a/b/.env", "read ../.env", "read ~/.ssh/key"] },
  ],
  ["permission: {write: deny, edit: allow}", { allow: ["edit"], deny: ["write"] }],
  ["permission: {edit: ask, write: allow}", { ask: ["edit", "write"] }, /holds write to its rules for edit/],
  ['permission: {task: {"*": deny, scout: allow}}', { deny: ["delegate", "subagent"] }, /allows nothing/],
  ['permission: {webfetch: {"*.corp/*": ask}}', { allow: ["read"], deny: ["web_fetch"] }, /whole tool is taken/],
  ['permission: {skill: {"pdf-*": allow}, lsp: deny, doom_loop: ask}', { allow: ["load_skill"] }],
  [
    'permission: {external_directory: {"*": deny, "/opt/*": allow}}',
    { allow: ["write a", "read /opt/a"], deny: ["read ../a", "write /srv/a", "bash"] },
    /without a shell/,
  ],
  ["permission: {external_directory: ask}", { allow: ["read"], ask: ["read ../a", "bash"] }, /every command is asked/],
  [
    list(["shell", "*", "deny"], ["shell", "git diff *", "allow"], ["subagent", "*", "ask"], ["edit", "*.md", "deny"]),
    { allow: ["bash git diff", "edit a"], ask: ["delegate"], deny: ["bash ls", "write a/b.md"] },
  ],
  [list(["edit", "*", "deny"], ["*", "*", "allow"]), { allow: ["edit"] }],
  [list(["*", "*.env", "deny"]), { allow: ["read", CLOSE], deny: ["read .env", "bash cat .env"] }, /cannot hold/],

  ['tools: "*, ext:X/search"', { allow: ["bash", "grep", "search"], deny: ["index", "deploy", CLOSE] }],
  ["tools: ext:x", { allow: ["search", "index"], deny: ["read", "deploy"] }],
  ["tools: ext:x/*", { allow: ["search", "index"], deny: ["read", "deploy"] }],
  ["tools: ext:y/search, ext:y/bash, ext:y/*", { deny: ["search", "bash", "deploy"] }, /no installed tool/],
  ["isolated: true", { allow: ["bash"], deny: ["deploy", "delegate"] }],
  ...["machine: far", "runner: {type: external-cli}"].map((header) => [header, { deny: ["bash", CLOSE] }, /writing/]),
  ...["allowedAgents: all", "maxSubagentDepth: 1", "agents: [Scout]"].map((header) => [
    header,
    { deny: ["delegate", "subagent"] },
    /without delegate/,
  ]),
  ["agents: []", { allow: ["bash"], deny: ["delegate"] }],
  ["agents: ['*']\nallowed_subagents: all", { allow: ["delegate"] }],
  ["tools: [edit]", { allow: ["edit"], deny: ["write"] }],
  ["target: vscode\ntools: [edit, Grep]", { allow: ["edit", "write", "find"], deny: ["read"] }],
  ["tools: ['edit/*', custom-agent]", { allow: ["edit", "write", "delegate"] }],
  [`target: vscode\n${hook("Bash")}`, { deny: ["read"] }, /without any tools/],
  ["mcp-servers: {tracker: {tools: [list]}, my-wiki: {tools: [search]}}", { allow: [WIKI, "bash"], deny: [CLOSE] }],

  ["groups: [read]", { allow: ["read", "grep", "delegate"], deny: ["edit", "bash", "deploy", CLOSE] }],
  ["groups: []", { allow: ["delegate"], deny: ["read"] }],
  ["groups: [command, mcp]\ntools: read, bash", { allow: ["bash"], deny: ["read", CLOSE] }],
  ["groups:\n  - - edit\n    - fileRegex: \\.(md|txt)$", { allow: ["write a/b.md"], deny: ["edit a.mdx", "edit amd"] }],
  ["groups: [[edit, {fileRegex: '[a-z]+'}]]", { deny: ["edit", "write"] }, /fileRegex that cannot be enforced/],
  ["groups: [all]", { deny: ["read", "bash"] }, /not a group of Roo/],

  ["tools: edit(@sandbox)", { allow: ["edit ./@sandbox"], deny: ["edit a"] }],
  ['tools: "!bash"', { allow: ["edit"], deny: ["powershell"] }],
  ["readonly: true\ntools: read, deploy", { allow: ["read"], deny: ["deploy"] }],
  ['permission: {"trakcer_*": deny, bash: ask}', { allow: [CLOSE] }, /no installed tool matches "trakcer_\*"/],
  ['permission: {"?bash": deny}', { allow: ["bash"] }, /no installed tool matches "\?bash"/],
  ["excludeTools: teleport", { allow: ["bash"] }, /no installed tool matches "teleport"/],
];
for (const [header, expected, warned] of MEANINGS) {
  test(`${JSON.stringify(header)} means what it does in its own tool, or less`, (t) => {
    const { agent, root } = load(t, header);
    const wanted = Object.entries(expected).flatMap(([answer, calls]) => calls.map((call) => [call, answer]));
    assert.deepEqual(
      wanted.map(([call]) => [call, verdict(agent, root, call)]),
      wanted,
    );
    const warnings = [...agent.warnings, ...unmatched(agent, { ...INVENTORY, tools }, () => true)];
    assert.match(warnings.map(({ message }) => message).join("\n"), warned ?? /^$/);
  });
}

for (const [header, cause] of [
  ...["disabled: true", 'disable: "true"', "enabled: no"].map((header) => [header, /switches this role off/]),
  ...["!bash", "-bash", "?bash", "group:write", "all", "{edit,write}", "[e]dit"].flatMap((name) =>
    ["disallowedTools", "allowed-tools", "exclude_extensions", "inherit_extensions", "skill"].map((key) => [
      `${key}: "${name}"`,
      /takes plain names/,
    ]),
  ),
  ...["!bash", "group:write", "edit, write", "{edit,write}", "Bash(rm *)"].flatMap((name) => [
    [`tools: {"${name}": false}`, /not one tool's name/],
    [`permission: {"${name}": deny}`, /not one tool's name/],
  ]),
  ['tools: ["*", "!bash", {edit: false}]', /takes plain names/],
  ["permission: {bash: never}", /allow, ask or deny/],
  ["permission: {bsah: deny, edit: ask}", /Did you mean "bash"/],
  ["permissions: [{action: shell, effect: deny}]", /an action, a resource and an effect/],
  ['tools: "!ext:x"', /cannot hold back all of ext:x/],
  ["grups: [read]", /Did you mean `groups`/],
  ["customModes:\n  - slug: ask\n    groups: [read]", /list of Roo Code modes/],
]) {
  test(`${JSON.stringify(header)} refuses the role`, (t) => assert.throws(() => load(t, header), cause));
}

test("a parsed role comes back from the cache as it was, in every dialect and with every field", (t) => {
  const top = scratch(t);
  const files = ["agents", "examples/agents"].flatMap((folder) => scanFolder(`${ROOT}/${folder}`));
  const others = `parameters: {a: 1, b: {default: true}, c: }
reflexes: [{when: {git: dirty, paths: "src/**"}, say: Commit}]
handoffs: [{agent: worker}]
timeout: 5m
maxCost: $0.5
requires: {env: KEY}`;
  const texts = [
    ...files.map((file) => file.text()),
    ...[others, ...MEANINGS.map(([header]) => header)].map((h) => role(h)),
  ];
  const defined = (value) =>
    value?.constructor === Object
      ? Object.fromEntries(
          Object.entries(value).flatMap(([key, inner]) => (inner === undefined ? [] : [[key, defined(inner)]])),
        )
      : Array.isArray(value)
        ? value.map(defined)
        : value;
  for (const text of texts) {
    const [file, left] = [{ name: "r", path: "r.md", text }, { characters: 1000 }];
    const cache = new RoleCache(top, "a build");
    const parsed = cache.parsed(file, left, () => parseRole("r", "r.md", text));
    cache.save();
    assert.deepEqual(new RoleCache(top, "a build").parsed(file, left, assert.fail), defined(parsed));
  }
});

test("a Copilot file is known by its name or its folder", (t) => {
  for (const file of ["r.agent.md", "r.chatmode.md"]) {
    const { agent, root } = load(t, "tools: [edit]", file);
    assert.equal(verdict(agent, root, "write"), "allow");
  }
  const { tools: toolsOf } = workspace(t, {
    user: { ".copilot/agents/r.md": role("tools: [edit]") },
    settings: { roles: { paths: [".copilot/agents"] } },
  });
  assert.deepEqual(toolsOf("r"), ["edit", "write"]);
});

test("a model's variant is its thinking level, and one that Pi lacks only warns", (t) => {
  const choice = (header) => {
    const { model, thinking, warnings } = load(t, header).agent;
    return [model, thinking, warnings.length];
  };
  assert.deepEqual(choice("model: test/second#high"), ["test/second", "high", 0]);
  assert.deepEqual(choice("model: test/second#fast"), ["test/second", undefined, 1]);
  assert.deepEqual(choice("model: test/second\nvariant: none"), ["test/second", "off", 0]);
  assert.deepEqual(choice("reasoning-effort: low"), [undefined, "low", 0]);
});

test("other tools' keys leave out the context files and skills that they do there", (t) => {
  const contextFiles = (header) => load(t, header).agent.contextFiles;
  assert.deepEqual(contextFiles("omitClaudeMd: true"), []);
  assert.deepEqual(contextFiles("inheritGlobalContext: false"), ["project", "cwd"]);
  assert.deepEqual(contextFiles("inheritProjectContext: false\ninheritGlobalContext: false"), []);
  assert.deepEqual(load(t, "skills: lint\nisolated: true").agent.skills, []);
});

test("a slip from a key warns with its line, and other tools' keys do not", (t) => {
  for (const [key, meant] of Object.entries({ skils: "skills", modle: "model", allowedRole: "allowedRoles" })) {
    const [{ code, line, message }, ...others] = load(t, `name: r\n${key}: x`).agent.warnings;
    assert.deepEqual([code, line, others], ["UNKNOWN_KEY", 3, []]);
    assert.ok(message.includes(`Did you mean \`${meant}\`?`));
  }
  const theirs = `mode agent role rules date group license version author tags temperature hidden memory metadata
    package alias output interactive display_name session_dir slug source target infer`.split(/\s+/);
  assert.deepEqual(load(t, theirs.map((key) => `${key}: x`).join("\n")).agent.warnings, []);
});

test("a regular expression that is read as wildcards matches the same text", () => {
  const pieces = ["a", "b", "\\.", ".", ".*", ".+", "^", "$", "|", "(", "(?:", ")", "?", "*", "+", "\\", "[ab]", "/"];
  const textOf = (parts, maxLength) => fc.string({ unit: fc.constantFrom(...parts), maxLength });
  let read = 0;
  const property = fc.property(
    textOf(pieces, 7),
    fc.array(textOf([..."ab./"], 4), { minLength: 8 }),
    (regex, texts) => {
      const wildcards = wildcardsOf(regex);
      if (!wildcards) return;
      read++;
      for (const text of texts) {
        assert.equal(
          wildcards.some((wildcard) => matchesWildcard(wildcard, text)),
          new RegExp(regex).test(text),
        );
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 30_000 });
  assert.ok(read > 3000, `only ${read} were read`);
});

test("a restricting key never allows a call that the role did not, in its file, a part or an override", (t) => {
  const some = (items, maxLength = 4) => fc.array(fc.constantFrom(...items), { minLength: 1, maxLength });
  const rules = `* read bash edit write grep deploy delegate group:read mcp__tracker !bash !read !edit !load_skill ?bash
    ?edit read(docs/**) edit(docs/**) !edit(*.env) bash(git_*) !bash(git_push) ?bash(rm_*) bash(@sandbox)`.split(/\s+/);
  const grants = fc.option(
    some(rules.map((rule) => rule.replace(/(git|rm)_/, "$1 "))).map((list) => ({ tools: list })),
    { nil: {} },
  );
  const actions = "* read edit write bash shell task skill grep tracker_* deploy external_directory ?ead".split(" ");
  const [action, effect] = [fc.constantFrom(...actions), fc.constantFrom("allow", "ask", "deny")];
  const resource = fc.constantFrom(
    "*",
    "git *",
    "git push",
    "rm *",
    "docs/*",
    "*.env",
    "/opt/*",
    "@sandbox",
    "sh -c ls",
  );
  const names = some(["Bash", "Edit", "Read", "Task", "Skill", "mcp__tracker", "none", "Bash(rm *)"]);
  const map = (key, value) => fc.dictionary(key, value, { minKeys: 1, maxKeys: 4 });
  const restriction = fc.oneof(
    { weight: 3, arbitrary: fc.record({ permission: map(action, fc.oneof(effect, map(resource, effect))) }) },
    { weight: 3, arbitrary: fc.record({ permissions: fc.array(fc.record({ action, resource, effect })) }) },
    fc.record({ disallowedTools: names }),
    fc.record({ excludeTools: names }),
    fc.record({ groups: some(["read", "edit", "command", "mcp", ["edit", { fileRegex: "^docs/" }]]) }),
    some(["Edit", "Write", ", ", "|", "!", "?", "-", ".*", "all", "(", ")"]).map((parts) => ({
      hooks: { PreToolUse: [{ matcher: parts.join("") }] },
    })),
    fc.constantFrom(
      ...[{ readonly: true }, { permissionMode: "plan" }, { permissionMode: "dontAsk" }, { isolated: true }],
      ...[{ launcher: "box" }, { machine: "far" }, { runner: { type: "external-cli" } }, { maxSubagentDepth: 0 }],
      ...[{ allowedAgents: "scout" }, { allowed_subagents: "none" }, { agents: [] }, { github: { toolsets: ["a"] } }],
      { "mcp-servers": { tracker: { tools: ["close_item"] } } },
    ),
  );
  const calls = [
    ...["deploy", "delegate", "subagent", "load_skill", "switch_role", "powershell", "web_fetch", CLOSE],
    ...["git log", "git push", "rm a", "ls", "sh -c ls", "echo $(rm a)", "git log > a"].map((line) => `bash ${line}`),
    ...["read", "edit", "write", "grep"].flatMap((tool) =>
      ["a", "docs/a", ".env", "/opt/a", ".pi/agents/r.md"].map((path) => `${tool} ${path}`),
    ),
  ];

  const { prepare, agentDir, root } = workspace(t);
  // A role file may switch on a search tool that its rules permit, so only an override is judged with them off.
  const judge = ({ part, own, override }, searchIsOn) => {
    const file = (header) =>
      role(Object.entries(header).reduce((text, [k, v]) => `${text}\n${k}: ${JSON.stringify(v)}`, ""));
    writeFiles(agentDir, {
      "agents/part.md": file({ name: "part", ...part }),
      "agents/r.md": file({ roles: "part", ...own }),
      "settings.json": { roles: { overrides: { r: override } } },
    });
    const agent = prepare("r", {}, { tools });
    return calls.map((call) => verdict(agent, root, call, searchIsOn));
  };
  let narrowed = 0;
  const where = fc.constantFrom("part", "own", "override");
  const property = fc.property(grants, grants, restriction, where, (part, own, key, place) => {
    const without = { part, own, override: {} };
    const before = judge(without, place !== "override");
    const after = judge({ ...without, [place]: { ...without[place], ...key } }, place !== "override");
    const gained = calls.filter((_, index) => isStricter(before[index], after[index]));
    assert.deepEqual(gained, []);
    if (after.join() !== before.join()) narrowed++;
  });
  fc.assert(property, { seed: 1, numRuns: 600 });
  assert.ok(narrowed > 300, `only ${narrowed} narrowed`);
});
