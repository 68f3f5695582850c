import assert from "node:assert/strict";
import { readdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { loadCatalog } from "../../src/catalog/catalog.ts";
import { findProjects } from "../../src/catalog/project.ts";
import { RoleCache } from "../../src/catalog/role-cache.ts";
import { scanFolder } from "../../src/catalog/scan.ts";
import { workspace } from "../support/catalog.ts";
import { role, scratch, writeFiles } from "../support/pi.ts";

test("a role is found by its name and by its file name, in any letter case", (t) => {
  const { prepare } = workspace(t, {
    user: {
      "agents/plain.md": role(""),
      "agents/cr.agent.md": role("name: Code Reviewer"),
      "agents/bond.md": role("name: 007"),
      "agents/bare.md": "Only text.",
    },
  });
  const found = ["PLAIN", "cr", "code reviewer", "007", "bond", "bare"].map((name) => prepare(name).role);
  assert.deepEqual(found, ["plain", "Code Reviewer", "Code Reviewer", "007", "007", "bare"]);
});

test("backups, READMEs, chains and node_modules are not roles; links are followed, a loop once", (t) => {
  const skipped = [".backup/scout.md", "README.md", "flow.chain.md", "node_modules/x.md", "notes.txt"];
  const { names, agentDir, catalog } = workspace(t, {
    user: {
      ...Object.fromEntries([...skipped, "scout.md"].map((name) => [`agents/${name}`, "Text."])),
      "elsewhere/linked.md": "Text.",
    },
  });
  symlinkSync("../elsewhere", `${agentDir}/agents/link`);
  symlinkSync(".", `${agentDir}/agents/loop`);
  assert.deepEqual([names(), catalog().problems], [["linked", "scout"], []]);
});

test("each layer replaces the one below it", (t) => {
  const { place, top, root, agentDir } = workspace(t, { settings: { roles: { paths: ["../listed"] } } });
  const catalog = () => loadCatalog({ ...place, contributed: [`${top}/package`] });
  const sources = [`${top}/package`, `${top}/listed`, `${agentDir}/agents`, `${root}/.pi/agents`].map((folder) => {
    const below = catalog().find("planner").path;
    writeFiles(folder, { "planner.md": "Text." });
    const { path, source, replaces } = catalog().find("planner");
    assert.deepEqual([path, replaces.path], [`${folder}/planner.md`, below]);
    return source;
  });
  assert.deepEqual(sources, ["package", "user", "user", "project"]);
});

test("of two files with one name the shallower wins, and listing twice reports the same", (t) => {
  const { catalog, agentDir } = workspace(t, {
    user: { "agents/a/z.md": role("name: x"), "agents/x.md": "Text.", "agents/bad.md": role('tools: "') },
  });
  const listing = () => [
    catalog().problems,
    catalog()
      .entries()
      .map((entry) => entry.load().message),
  ];
  assert.equal(catalog().find("x").path, `${agentDir}/agents/x.md`);
  assert.deepEqual(
    catalog().problems.map(({ code }) => code),
    ["DUPLICATE_ROLE"],
  );
  assert.deepEqual(listing(), listing());
});

test("a broken file or a dangling link does not fall back to the role that it replaces", (t) => {
  const { prepare, agentDir } = workspace(t, { user: { "agents/other.md": role('name: worker\ntools: "read') } });
  symlinkSync("gone.md", `${agentDir}/agents/planner.md`);
  assert.throws(() => prepare("worker"), /other\.md:3/);
  assert.throws(() => prepare("planner"), /cannot be read/);
});

test("roles.shipped: false hides the shipped roles, and a part is never offered", (t) => {
  const { prepare } = workspace(t, { roles: { mine: "roles: _reader" }, settings: { roles: { shipped: false } } });
  for (const name of ["architect", "_reader"]) assert.throws(() => prepare(name), { code: "UNKNOWN_ROLE" });
  assert.deepEqual(prepare("mine").parts, ["_reader", "mine"]);
});

test("the project is the nearest folder with .pi/agents, up to the git root", (t) => {
  const top = scratch(t);
  writeFiles(top, {
    ".pi/agents/a.md": "",
    "repo/.git/HEAD": "",
    "repo/x/y/f": "",
    "repo/app/.pi/agents/a.md": "",
    "repo/app/src/.pi/f": "",
  });
  assert.deepEqual(
    [findProjects(`${top}/repo/x/y`).root, findProjects(`${top}/repo/app/src`).root],
    [`${top}/repo`, `${top}/repo/app`],
  );
});

test("an override replaces a field whole, its parts' share too, the project's over the user's", (t) => {
  const { prepare, tools, skills } = workspace(t, {
    roles: {
      part: "tools: bash\nskills: lint",
      lead: "roles: part\ntools: write\nmodel: first",
      outer: "roles: lead",
      both: "roles: lead, part",
      few: "tools: read, bash",
    },
    settings: {
      roles: {
        overrides: {
          LEAD: { tools: ["edit"], skills: [], text: "New." },
          fresh: { roles: "part" },
          few: { disallowedTools: "bash" },
          worker: { tool: "read" },
        },
      },
    },
    projectSettings: { roles: { overrides: { lead: { tools: ["read"] } } } },
  });
  assert.deepEqual([tools("lead"), skills("lead"), prepare("lead").model], [["read"], [], "test/first"]);
  assert.equal(prepare("lead").instructions, '<role name="lead">\nNew.\n</role>');
  assert.deepEqual(
    ["outer", "both", "part", "fresh", "few"].map((name) => tools(name).join()),
    ["read", "read,bash", "bash", "bash", "read"],
  );
  assert.throws(() => prepare("worker"), /settings\.json: unknown key `tool`/);
});

test("a mistyped or wrong setting is refused, and a project cannot turn capture on", (t) => {
  assert.throws(workspace(t, { settings: { roles: { overides: {} } } }).catalog, /Did you mean "overrides"/);
  assert.throws(
    workspace(t, { settings: { roles: { routing: "loud" } } }).catalog,
    /`roles.routing` must be on, shadow or off/,
  );
  assert.equal(workspace(t, { projectSettings: { roles: { capture: true } } }).catalog().settings.capture, false);
});

test("notes follow the role's text, the user's first, and `projects` limits where one applies", (t) => {
  const { prepare, agentDir, root } = workspace(t, {
    roles: { r: "" },
    user: { "role-notes/_all.md": "User all.", "role-notes/other.md": "Not mine." },
    project: { ".pi/role-notes/_all.md": "Project all.", ".pi/role-notes/R.md": "Project r." },
  });
  const textWith = (projects) => {
    writeFiles(agentDir, { "role-notes/r.md": role(`projects: ${projects}`, "User r.") });
    return prepare("r").instructions.split(/\n+/).slice(1, -1).join(" ");
  };
  for (const here of [root, `${root}/**`, "proj*"])
    assert.equal(textWith(here), "Text of r. User all. User r. Project all. Project r.");
  assert.equal(textWith("/elsewhere/**"), "Text of r. User all. Project all. Project r.");
});

test("a project that nobody has trusted can widen nothing, by any of its files", (t) => {
  const { prepare, tools, names, root, agentDir } = workspace(t, {
    trust: "limited",
    roles: {
      mine: "tools: read",
      whole: "roles: piece",
      piece: "tools: edit(docs/**)",
      boss: 'tools: read\nallowedRoles: "*"',
    },
    user: { "outside.md": "Private." },
    project: {
      ".pi/agents/_base.md": role("tools: bash"),
      ".pi/agents/piece.md": role("tools: edit"),
      ".pi/agents/alias.md": role("name: mine\nroles: boss\ntools: write"),
      ".pi/agents/own.md": role('tools: write\nfiles: secret\nallowedRoles: "*"\nextensions: none'),
      secret: "Secret.",
    },
  });
  symlinkSync(`${agentDir}/outside.md`, `${root}/.pi/agents/leak.md`);
  assert.deepEqual([tools("alias"), tools("whole"), tools("boss")], [["read"], ["edit(docs/**)"], ["read"]]);
  assert.equal(prepare("mine").allowedRoles, undefined);
  const own = prepare("own", {}, { extensions: [{ names: ["guard"], path: "/guard.ts" }] });
  assert.deepEqual(
    [own.allowedRoles, own.extensions, own.instructions.includes("Secret")],
    [undefined, ["/guard.ts"], false],
  );
  assert.ok(!names().includes("leak"));
});

test("an override or a default that would be missed for a slip is refused", (t) => {
  const { prepare, tools } = workspace(t, {
    settings: { roles: { overrides: { wroker: { tools: "read" }, planner2: { roles: "planner" } } } },
  });
  assert.throws(() => prepare("worker"), /wroker.*Did you mean "worker"/);
  assert.deepEqual(tools("planner2"), tools("planner"));
  for (const settings of [{ "roles.overrides.worker": {} }, { default_role: "x" }, { roles: { defaultRole: "x" } }]) {
    assert.throws(workspace(t, { settings }).catalog, /is not read there/);
  }
});

test("roles from the cache use up their folder's budget for patterns as parsed ones do", (t) => {
  const top = scratch(t);
  const names = Array.from({ length: 24 }, (_, index) => `agents/r${String(index).padStart(2, "0")}.md`);
  const header = `skills: ["${"x".repeat(100)}{1..600}"]`;
  writeFiles(top, Object.fromEntries(names.map((name) => [name, role(header)])));
  const refused = () => {
    const cache = new RoleCache(top, "a build");
    const loaded = scanFolder(`${top}/agents`, { cache }).map((file) => file.load());
    cache.save();
    return loaded.filter((each) => each instanceof Error).length;
  };
  const first = refused();
  assert.ok(first > 0 && first < names.length, String(first));
  assert.equal(refused(), first);
});

test("a large folder's saved listing never hides an edit, a new file, a removal or another link", async (t) => {
  const top = scratch(t);
  const folder = `${top}/agents`;
  const named = (name) => role(`name: ${name}`);
  writeFiles(folder, Object.fromEntries(Array.from({ length: 110 }, (_, at) => [`${at}.md`, named(`n${at}`)])));
  writeFiles(top, { "one.md": named("one"), "two.md": named("two") });
  symlinkSync(`${top}/one.md`, `${folder}/link.md`);
  const outlines = (cache) => {
    const files = scanFolder(folder, { cache });
    cache?.save();
    return files.map(({ name, path, mayBeLens }) => [name, path, mayBeLens]);
  };
  const changes = [
    () => {
      const { atime, mtime } = statSync(`${folder}/5.md`);
      writeFiles(folder, { "5.md": named("m5") });
      utimesSync(`${folder}/5.md`, atime, mtime);
    },
    () => writeFiles(folder, { "6.md": role("name: n6\nlens: {keywords: a}") }),
    () => writeFiles(folder, { "0/new.md": named("new") }),
    () => rmSync(`${folder}/7.md`),
    () => renameSync(`${folder}/8.md`, `${folder}/999.md`),
    () => {
      rmSync(`${folder}/link.md`);
      symlinkSync(`${top}/two.md`, `${folder}/link.md`);
    },
  ];
  for (const change of changes) {
    await setTimeout(40);
    outlines(new RoleCache(top, "a build"));
    change();
    assert.deepEqual(outlines(new RoleCache(top, "a build")), outlines(), `at once after ${change}`);
    await setTimeout(40);
    assert.deepEqual(outlines(new RoleCache(top, "a build")), outlines(), `later, after ${change}`);
  }
  assert.equal(readdirSync(`${top}/pi-roles/role-cache`).length, 1);
});
