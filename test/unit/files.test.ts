import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { permits } from "../../src/policy/policy.ts";
import { parseRole } from "../../src/role/parse.ts";
import { RoleError } from "../../src/util/errors.ts";
import { EVERY_TOOL, workspace } from "../support/catalog.ts";
import { role } from "../support/pi.ts";

const withFile = (t, text) => workspace(t, { user: { "agents/r.md": text } });
const allBut = (...names) => EVERY_TOOL.filter((name) => !names.includes(name));

const TOOLS = [
  ["tools: read, bash", ["read", "bash"]],
  ["tools:\n  - read\n  - bash", ["read", "bash"]],
  ["tools:\n- read\n- bash", ["read", "bash"]],
  ["tools:\n\t- read\n\t- bash", ["read", "bash"]],
  ["tools: [read, bash]", ["read", "bash"]],
  ["tools: [read,\n  bash,] # both", ["read", "bash"]],
  ['tools: "read", "bash"', ["read", "bash"]],
  ["tools:read,bash", ["read", "bash"]],
  ["Tools：read，bash", ["read", "bash"]],
  ["allowed-tools: Read, Bash", ["read", "bash"]],
  ["  name: r\n  tools: read", ["read"]],
  ['{"tools": ["read"]}', ["read"]],
  ["shared: &mine [read]\ntools: *mine", ["read"]],
  ...["all", '"*"', "*", "[*]", "\n  - *"].map((value) => [`tools: ${value}`, EVERY_TOOL]),
  ...["none", "[]", "", '""', "!*", "false"].map((value) => [`tools: ${value}`, []]),
  ["tools: Read, Glob, Teleport", ["read", "find"]],
  ["tools: Read, Bash(git log:*)", ["read", "bash(git log *)"]],
  ["tools: [read, edit({docs,notes}/**)]", ["read", "edit({docs,notes}/**)"]],
  ["tools: ['search/codebase', 'edit/editFiles']", ["read", "edit", "write", "grep", "find", "ls"]],
  ["tools: {write: false, edit: false}", allBut("write", "edit")],
  ["tools:\n  write: false\n  bash: true", allBut("write", "edit")],
  ['tools:\n  - "*": false\n  - read: true', ["read"]],
  ["tools:\n  *: false\n  read: true", ["read"]],
  ...["disallowedTools", "disallowed_tools", "excludeTools"].map((key) => [`${key}: Bash`, allBut("bash")]),
  ["disallowedTools: Bash\ntools: Read, Bash", ["read"]],
  ["disallowedTools: Bash(rm:*)", allBut("bash")],
  ["readonly: true", ["read"]],
  ["readonly: yes\ntools: read, write, grep", ["read", "grep"]],
  ["permissionMode: plan", ["read"]],
  ["permission: {edit: deny, bash: ask}", ["read", "?bash", "delegate", "deploy"]],
  ['permission:\n  bash:\n    "git diff": allow\n    "*": deny', allBut("bash")],
  ['permission: {"*": deny, read: allow}', ["read(**)"]],
  ["hooks:\n  PreToolUse:\n    - matcher: Edit|Write", allBut("edit", "write")],
  ["permission: {lsp: deny}", EVERY_TOOL],
  ["tools: bash(rm tmp-*)", ["bash(rm tmp-*)"]],
  ["launcher: sandbox", allBut("edit", "write", "bash")],
  ["allowedAgents: scout", allBut("delegate")],
  ["tools: WebFetch(domain:example.com)", []],
  ["tools: [read, !grep]", ["read"]],
  ...["!bash", "! bash", "[!bash]", "\n  - !bash", "\n  - ! bash # no shell", "-bash"].map((value) => [
    `tools: ${value}`,
    allBut("bash"),
  ]),
];
for (const [header, tools] of TOOLS) {
  test(`${JSON.stringify(header)} gives ${tools.join(", ") || "no tools"}`, (t) => {
    assert.deepEqual(withFile(t, role(header)).tools("r"), tools);
  });
}

const REFUSED = [
  ["---\ntools: read\nBody.", 1, /never closed/],
  [role('name: r\ntools: "read'), 3, /not valid YAML/],
  [role("tools: [read, bash"), 2, /not valid YAML/],
  [role("tools: read\ntools: bash"), 3, /given twice/],
  [role("tools: read\nallowed_tools: bash"), 3, /second time/],
  [role("tool: read"), 2, /Did you mean `tools`/],
  [role("extend: reviewer"), 2, /Did you mean `extends`/],
  [role("disalowedTools: bash"), 2, /Did you mean `disallowedTools`/],
  [role("description: a: b\nTool: read"), 3, /Did you mean `tools`/],
  [role("role: reviewer"), 2, /Did you mean `roles`/],
  [role('tools: "!bsah"'), 2, /Did you mean "bash"/],
  [role("disallowedTools: Bash Write"), 2, /commas/],
  [role("tools: !group:wirte"), 2, /Did you mean "group:write"/],
  [role("tools: bash(git diff"), 2, /Close its quotes and brackets/],
  [role("permission:\nedit: deny"), 2, /indented map/],
  [role("lens:\nkeywords: jwt"), 2, /`lens` must be a map/],
  [role("readonly: maybe"), 2, /true or false/],
  [role("description: Audits\n  tools: read"), 3, /setting or text/],
  [role("thinking: lots"), 2, /must be one of off/],
  [role("lens: {mode: loud}"), 2, /`lens\.mode`/],
  [role("name: Off"), 2, /reserved/],
  ["```markdown\n---\nname: r\n\nroles: reviewer\n---\nBody.\n```", 5, /outside the header/],
  [" \n", 1, /is empty/],
  ["tools: read\n---\nBody.", 1, /outside the header/],
  ["# Title\n\n---\ntools: read\n---\nBody.", 4, /outside the header/],
  [Buffer.from(`\ufeff${role("tools: read")}`, "utf16le"), 1, /not UTF-8/],
  [Buffer.from(role("tools: read"), "utf16le"), 1, /not UTF-8/],
];
for (const [text, line, cause] of REFUSED) {
  test(`${JSON.stringify(String(text).slice(0, 50))} is refused at line ${line}, and other roles work`, (t) => {
    const { prepare, tools, agentDir } = workspace(t, {
      user: { "agents/r.md": text },
      roles: { fine: "tools: read" },
    });
    assert.throws(
      () => prepare("r"),
      ({ problem }) => {
        assert.deepEqual([problem.code, problem.path, problem.line], ["INVALID_ROLE", `${agentDir}/agents/r.md`, line]);
        return cause.test(problem.message);
      },
    );
    assert.deepEqual(tools("fine"), ["read"]);
  });
}

test("a description that is not valid YAML loads whole, and the limit after it holds", (t) => {
  for (const description of [
    "Use for audits. Example: check a diff",
    'Use for audits. Examples:\n<example>\nContext: a diff\nuser: "hi"\nassistant: "hello"\n</example>\nuser: "again"',
    "[WIP] helper",
    "[WIP]",
    '"Quoted" and more',
    "*Bold* start",
    "@mentions `code`",
  ]) {
    const agent = withFile(t, role(`description: ${description}\ntools: Read`)).prepare("r");
    assert.deepEqual([agent.description, agent.tools.map(({ name }) => name)], [description, ["read"]]);
  }
});

test("a file saved in other ways is the same as the clean one", (t) => {
  const clean = role(
    "name: 審査\ndescription: Prüft Код\ncolor: #ff8800\ntools:\n  - read\n  - !grep\nskills: lint",
    "One.\n\nTwo.",
  );
  const facts = (text) => {
    const { description, color, instructions, tools, skills } = withFile(t, text).prepare("審査");
    return { description, color, instructions: instructions.replace(/ +$/gm, ""), tools, skills };
  };
  assert.equal(facts(clean).color, "#ff8800");
  for (const text of [
    `\ufeff${clean}`,
    clean.replaceAll("\n", "\r\n"),
    clean.replaceAll("\n", "\r"),
    clean.replaceAll("\n", "  \n"),
    clean.replaceAll(": ", ":\u00a0"),
    `\n\n${clean}`,
    clean.replace("\n---\n", "\n----------\n"),
    clean.trimEnd(),
  ]) {
    assert.deepEqual(facts(text), facts(clean), JSON.stringify(text));
  }
});

test("a settings file with a byte-order mark, CRLF and trailing spaces is the same as a clean one", (t) => {
  const settings = `\ufeff${JSON.stringify({ defaultRole: "審査 ", roles: { overrides: { 審査: { tools: "read" } } } }, null, 2).replaceAll("\n", " \r\n")}`;
  const { catalog, tools } = workspace(t, { settings });
  assert.deepEqual([catalog().settings.defaultRole, tools("審査")], ["審査", ["read"]]);
});

test("skills and model take the other tools' words", (t) => {
  const count = (header) => withFile(t, role(header)).skills("r").length;
  assert.deepEqual(
    ["skills: true", "skills: false", "inheritSkills: true", "", "skills:", "skills: !lint"].map(count),
    [4, 0, 4, 0, 0, 3],
  );
  assert.equal(withFile(t, role("model: inherit")).prepare("r").model, undefined);
});

test("a header that opens with ---js is refused, and nothing runs", (t) => {
  const { top } = workspace(t);
  for (const language of ["js", " javascript", "coffee"]) {
    const { prepare } = withFile(t, `---${language}\n{ a: require("fs").writeFileSync("${top}/ran", "") }\n---\nBody.`);
    assert.throws(() => prepare("r"), /must be YAML/);
  }
  withFile(t, role('a: !!js/function "function () {}"')).prepare("r");
  assert.ok(!existsSync(`${top}/ran`));
});

test("a body may show a header in a code fence", (t) => {
  assert.match(
    withFile(t, role("name: r", "Like this:\n```\n---\ntools: read\n---\n```")).prepare("r").instructions,
    /tools: read/,
  );
});

test("kit folders, SOUL folders and role-x lenses load as they are", (t) => {
  const { prepare, tools, names } = workspace(t, {
    user: {
      "agents/base/role.md": "Base text.",
      "agents/kit/role.md": "Kit text.",
      "agents/kit/guide.md": "Guide text.",
      "agents/kit/kit.json": {
        about: "A kit",
        assets: ["guide.md"],
        tools: ["read files", "shell"],
        skills: ["lint"],
        gate: "operator",
      },
      "agents/open/role.md": "Open text.",
      "agents/open/kit.json": { tools: [], model: "" },
      "agents/folder/SOUL.md": "Serve {{team}}.",
      "agents/folder/role.json": {
        slug: "soul",
        name: { en: "A title" },
        description: { en: "A soul" },
        requiredSkills: [
          { skillSlug: "lint", required: true },
          { skillSlug: "absent", required: false },
        ],
        parameters: [{ key: "team", default: "core" }],
      },
      "agents/_index.md": "Skipped.",
      "agents/rust.md": role(
        "extends: _meta\nsignals:\n  prompt_keywords: [cargo]\n  paths: ['**/*.rs']\n  weights: {paths: 2}\ndefault_mode: rewrite\nquality_bar:\n  - Clippy: clean\ncontext_loaders: {skills: [lint]}",
      ),
    },
  });
  assert.deepEqual(names(), ["_base", "kit", "open", "rust", "soul"]);
  const kit = prepare("kit");
  assert.deepEqual(
    [kit.description, kit.parts, kit.gate, tools("kit")],
    ["A kit", ["_base", "kit"], "operator", ["read", "bash", "grep", "find", "ls"]],
  );
  assert.match(kit.instructions, /Base text[\s\S]*Kit text[\s\S]*Guide text/);
  assert.deepEqual(tools("open"), EVERY_TOOL);
  assert.deepEqual(
    [prepare("folder").role, prepare("soul").description, prepare("soul").skills.length],
    ["soul", "A soul", 1],
  );
  assert.match(prepare("soul").instructions, /Serve core\./);
  assert.equal(prepare("rust").skills[0].name, "lint");
});

test("a header whose tools line is intact never loads without that limit, however the rest is damaged", () => {
  const [before, after] = [
    '---\nname: r\ndescription: "Audits: all"\nmeta:\n  a: [1]',
    "model: x\nskills:\n  - lint\n---\n\nBody.\n",
  ];
  const junk = fc.constantFrom(
    "",
    '"',
    "'",
    "[",
    "]",
    "{",
    "}",
    ":",
    ": ",
    "\n",
    "\n\n",
    "---",
    "\n---\n",
    "...",
    "#",
    "|",
    ">",
    "&a ",
    "*a",
    "!",
    "? ",
    "- ",
    "\t",
    "  ",
    "\\",
    "<<: ",
    "%",
    "\u2028",
    "js",
  );
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(6), junk), { maxLength: 4 });
  const damage = (text, changes) =>
    changes.reduce(
      (all, [at, cut, put]) => all.slice(0, at % (all.length + 1)) + put + all.slice((at % (all.length + 1)) + cut),
      text,
    );
  let loaded = 0;
  const property = fc.property(edits, edits, (early, late) => {
    try {
      const { tools } = parseRole("r", "r.md", `${damage(before, early)}\ntools: read\n${damage(after, late)}`);
      assert.ok(tools && !["bash", "write"].some((name) => permits([tools], name, () => [])));
      loaded++;
    } catch (error) {
      if (!(error instanceof RoleError)) throw error;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 20_000 });
  assert.ok(loaded > 4000, `only ${loaded} loaded`);
});

test("an excluded extension stays out, whatever `extensions` says", (t) => {
  const extensions = ["safe", "danger"].map((name) => ({ names: [name], path: name }));
  const loaded = (header) =>
    withFile(t, role(`extensions: true\n${header}`)).prepare("r", {}, { extensions }).extensions;
  assert.deepEqual([loaded("exclude_extensions: danger"), loaded("isolated: true")], [["safe"], []]);
});
