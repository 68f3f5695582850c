// What only a terminal shows: the picker, completions, and how calls and additions are drawn.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { call, role, startPi, working } from "../support/pi.ts";
import { extensionsShown, needsTmux, openTerminal } from "../support/terminal.ts";

const roles = {
  auditor: "description: Checks invoices\nroles: _part\nskills: lint\nmodel: test/second\ncolor: green",
  clerk: "description: Works for the auditor\ntools: ls",
  _part: "tools: read",
  broken: "roles: nobody",
  security: role("lens:\n  keywords: [JWT]\n  checklist: [No secret is logged]"),
};

async function open(t, options = {}) {
  const pi = await startPi(t, { roles, skills: ["lint", "deploy"] });
  return { pi, terminal: await openTerminal(pi, options) };
}

async function openPicker(t, options = {}) {
  const { pi, terminal } = await open(t, options);
  await terminal.enter("/role");
  await terminal.waitFor("type to filter");
  return { pi, terminal };
}

async function ask(pi, terminal, prompt, ...replies) {
  pi.replies.push(...replies, "That is all.");
  await terminal.enter(prompt);
  return terminal.waitFor("That is all.");
}

test("the start screen names the extension pi-roles", needsTmux, async (t) => {
  assert.ok((await extensionsShown((await open(t)).terminal)).includes("pi-roles"));
});

describe("the picker", needsTmux, () => {
  test("typing filters by name and description, and previews the best match", async (t) => {
    const { terminal } = await openPicker(t);
    await terminal.type("auditor");
    const screen = await terminal.waitFor(/> auditor[\s\S]*cost/);
    assert.match(screen, /2 of \d+[\s\S]*→ ◆ auditor +Checks invoices\n +◆ clerk/);
    assert.match(screen, /parts +_part, auditor\n tools +read\n skills +lint\n model +test\/second/);
  });

  test("Enter chooses the role under the cursor, for the footer and the next request", async (t) => {
    const { pi, terminal } = await openPicker(t);
    await terminal.type("auditor");
    await terminal.press("Down", "Enter");
    await terminal.waitFor(/^◆ clerk$/m);
    await ask(pi, terminal, "hello");
    assert.deepEqual([pi.requests[0].roles, working(pi.requests[0])], [["clerk"], ["ls"]]);
  });

  test("it opens on the active role, which Escape keeps", async (t) => {
    const { pi, terminal } = await openPicker(t, { args: ["--role", "clerk"] });
    await terminal.waitFor("→ ◆ clerk ✓");
    await terminal.press("Down", "Escape");
    await terminal.waitFor((screen) => !screen.includes("type to filter"));
    await ask(pi, terminal, "hello");
    assert.deepEqual(pi.requests[0].roles, ["clerk"]);
  });

  test("a role that cannot be used shows why", async (t) => {
    const { terminal } = await openPicker(t);
    await terminal.type("broken");
    await terminal.waitFor(/→ ✗ broken[\s\S]*error [\s\S]*"nobody"/);
  });

  test("Enter does nothing while no role matches", async (t) => {
    const { terminal } = await openPicker(t);
    await terminal.type("_part");
    await terminal.waitFor("No role matches.");
    await terminal.press("Enter", "C-u");
    await terminal.type("clerk");
    await terminal.waitFor("→ ◆ clerk");
  });

  test("the preview is beside the list on a wide screen, and below it on a narrow one", async (t) => {
    const { terminal } = await openPicker(t, { width: 140 });
    await terminal.type("invoices");
    await terminal.waitFor(/→ ◆ auditor.*│ about +Checks invoices/);
    await terminal.resize(30);
    await terminal.waitFor(/^ about +Checks invoices$/m);
  });
});

describe("completions", needsTmux, () => {
  test("/role offers the roles that fit, with their descriptions, and Tab takes one", async (t) => {
    const { terminal } = await open(t);
    await terminal.type("/role aud");
    await terminal.waitFor(/→ auditor +Checks invoices/);
    await terminal.press("Tab");
    await terminal.waitFor(/^\s*\/role auditor\s*$/m);
  });

  test("a name that is typed in full needs only one Enter", async (t) => {
    const { terminal } = await open(t);
    await terminal.type("/role cler");
    await terminal.waitFor("Works for the auditor");
    await terminal.type("k");
    await terminal.waitFor((screen) => !screen.includes("Works for the auditor"));
    await terminal.press("Enter");
    await terminal.waitFor(/^◆ clerk$/m);
  });

  test("/roles offers its commands, and then the roles", async (t) => {
    const { terminal } = await open(t);
    await terminal.type("/roles sho");
    await terminal.waitFor(/→ show +\S/);
    await terminal.press("Tab");
    await terminal.type("aud");
    await terminal.waitFor(/→ auditor +Checks invoices/);
    await terminal.press("Tab");
    await terminal.waitFor(/^\s*\/roles show auditor\s*$/m);
  });
});

describe("on screen", needsTmux, () => {
  test("the footer has the role's colour", async (t) => {
    const { terminal } = await open(t, { args: ["--role", "auditor"], env: { NO_COLOR: "" } });
    await terminal.waitFor(/^◆ auditor$/m);
    const footer = (await terminal.capture({ colours: true })).trimEnd().split("\n").at(-1);
    assert.ok(footer.includes("◆ auditor") && footer.includes("\x1b[32m"), JSON.stringify(footer));
  });

  test("a loaded skill is one line until it is expanded", async (t) => {
    const { pi, terminal } = await open(t, { args: ["--role", "clerk"] });
    const screen = await ask(pi, terminal, "hello", call("load_skill", { skill: "deploy" }));
    assert.match(screen, /skill deploy\s+loaded, 1 line/);
    assert.doesNotMatch(screen, /Steps for deploy/);
    await terminal.press("C-o");
    await terminal.waitFor("Steps for deploy.");
  });

  test("a refused switch shows its cause", async (t) => {
    const { pi, terminal } = await open(t);
    const screen = await ask(pi, terminal, "hello", call("switch_role", { role: "clerc" }));
    assert.match(screen, /switch role clerc\s+UNKNOWN_ROLE.*"clerk"/);
  });

  test("a subagent shows its role, task and answer, without the answer's control characters", async (t) => {
    const { pi, terminal } = await open(t);
    const delegate = call("delegate", { role: "clerk", task: "count the files" });
    const screen = await ask(pi, terminal, "hello", delegate, "Seven \x1b[2J\x1b[Hfiles.");
    assert.match(screen, /delegate clerk count the files[\s\S]*Seven .*files\./);
  });

  test("what routing added is one line until it is expanded", async (t) => {
    const { pi, terminal } = await open(t);
    const screen = await ask(pi, terminal, "rotate the JWTs");
    assert.match(screen, /↳ added: lens security/);
    assert.doesNotMatch(screen, /No secret is logged/);
    await terminal.press("C-o");
    await terminal.waitFor("No secret is logged");
  });
});

test("one key cycles through roles.cycle", needsTmux, async (t) => {
  const pi = await startPi(t, { roles, settings: { roles: { cycle: ["clerk", "reviewer"] } } });
  const terminal = await openTerminal(pi);
  for (const name of ["clerk", "reviewer", "clerk"]) {
    await terminal.press("M-r");
    await terminal.waitFor((screen) => screen.trimEnd().split("\n").at(-1).includes(name));
  }
  await ask(pi, terminal, "hello");
  assert.deepEqual(working(pi.requests.at(-1)), ["ls"]);
});

for (const width of [80, 160]) {
  test(`at ${width} columns, three children's questions are answered one after another`, needsTmux, async (t) => {
    const pi = await startPi(t, { roles: { asker: "tools: ?bash" } });
    const terminal = await openTerminal(pi, { width });
    const tasks = ["one", "two", "three"];
    pi.model = ({ roles: active, results, prompts }) =>
      !active.length ? "That is all." : (results[0] ?? call("bash", { command: `echo ran ${prompts[0]}` }));
    pi.replies.push({ calls: tasks.map((task) => ["delegate", { role: "asker", task }]) });
    await terminal.enter("go");
    const asked = [];
    while (asked.length < tasks.length) {
      const next = new RegExp(`wants to run:\\s+echo ran (${tasks.filter((task) => !asked.includes(task)).join("|")})`);
      asked.push(next.exec(await terminal.waitFor(next))[1]);
      await terminal.press("Enter");
    }
    await terminal.waitFor("That is all.");
    assert.deepEqual(
      pi.requests.at(-1).results.map((result) => /ran (\w+)/.exec(result)[1]),
      tasks,
    );
  });
}

test("a call of a tool outside the role tells the user the way out", needsTmux, async (t) => {
  const { pi, terminal } = await open(t, { args: ["--role", "clerk"] });
  assert.match(await ask(pi, terminal, "go", call("write")), /write is outside the role clerk\. \/roles allow/);
});
