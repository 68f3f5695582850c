// `runs` by its arguments and its dialogs, in a shell and over RPC, and the progress of `run`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { commitProject, inBackground, openReply, script, until } from "../support/children.ts";
import { call, currentOnly, startPi } from "../support/pi.ts";

const roles = { fixer: "isolation: worktree\ntools: read, write", editor: "tools: write", lead: "tools: delegate" };
const write = (path, content) => call("write", { path, content });

async function start(t) {
  const pi = await startPi(t, { roles, files: { "a.txt": "old\n" } });
  commitProject(pi);
  return pi;
}

const listed = async (pi) => JSON.parse((await pi.bin(["runs", "--json"])).stdout).runs;
const fix = (pi, content, ...more) =>
  pi.bin(["run", "fixer", "Fix", ...more], { replies: [write("a.txt", content), "Fixed."] });

async function said(ui, line) {
  await ui.command(line);
  return ui.notices.at(-1);
}
const listedIn = async (ui, more = "") => JSON.parse(await said(ui, `/roles runs --json ${more}`)).runs;
const requestsFor = (pi, task) => pi.requests.filter(({ prompts }) => prompts[0].startsWith(task));

/** A child in the background, under the handle "h", in the middle of its first answer. */
async function withChild(t) {
  const pi = await start(t);
  const reply = openReply();
  script(pi, { Look: [reply] }).push(inBackground(["reviewer", "h", "Look around"]));
  const ui = await pi.open();
  await ui.ask("go");
  await until(() => requestsFor(pi, "Look").length);
  return { pi, ui, reply };
}

describe("in a shell", () => {
  test("runs lists the project's runs, the newest first, with the facts of each", async (t) => {
    const pi = await start(t);
    assert.equal((await pi.bin(["runs"])).stdout, "This project has no runs.\n");
    await pi.bin(["run", "reviewer", "Look"], { replies: [{ status: 400, error: "no such thing" }] });
    const { ok, error, replayed, ...facts } = JSON.parse((await fix(pi, "new\n", "--handle", "ci", "--json")).stdout);
    const [fixed, failed] = await listed(pi);
    assert.deepEqual(fixed, { ...fixed, ...facts, role: "fixer", handle: "ci", status: "done", task: "Fix" });
    assert.deepEqual([failed.status, failed.handle], ["failed", null]);
    assert.match(
      (await pi.bin(["runs"])).stdout,
      new RegExp(`^${fixed.id} +fixer \\(ci\\) +done, not applied .* Fix\n`),
    );
  });

  test("a run is read by its handle, and its diff is shown and applied", async (t) => {
    const pi = await start(t);
    await fix(pi, "new\x1b[8m\n", "--handle", "ci");
    assert.match((await pi.bin(["runs", "ci"])).stdout, /> Fix\n\n→ write a\.txt\n {2}.*a\.txt\n\nFixed\./);
    assert.match((await pi.bin(["runs", "ci", "--diff"])).stdout, /\n-old\n\+new\\u\{1b\}\[8m\n$/);
    assert.equal(pi.read("a.txt"), "old\n");
    assert.equal((await pi.bin(["runs", "ci", "--apply"])).status, 0);
    assert.equal(pi.read("a.txt"), "new\x1b[8m\n");
    assert.equal((await listed(pi))[0].applied, true);
  });

  test("a repeated request gives the facts of the run that did it, whose branch is applied once", async (t) => {
    const pi = await startPi(t, { roles, files: { "app/a.txt": "old\n" } });
    commitProject(pi);
    const bin = (args, replies = []) => pi.bin(args, { cwd: `${pi.cwd}/app`, replies });
    const args = ["run", "fixer", "Fix", "--handle", "ci", "--request-id", "1", "--json"];
    const first = JSON.parse((await bin(args, [write("a.txt", "new\n"), "Fixed."])).stdout);
    assert.deepEqual(first.files, ["a.txt"]);
    assert.deepEqual(JSON.parse((await bin(args)).stdout), { ...first, replayed: true });
    assert.match((await bin(["runs", "ci", "--apply"])).stdout, /^Applied/);
    assert.match((await bin(["runs", "ci", "--apply"])).stdout, /was applied already/);
    assert.deepEqual([pi.read("app/a.txt"), (await listed(pi)).length], ["new\n", 1]);
  });

  test("a conflict is named, changes nothing and exits 1", async (t) => {
    const pi = await start(t);
    await fix(pi, "new\n", "--handle", "ci");
    pi.write({ "a.txt": "mine\n" });
    const { status, stderr } = await pi.bin(["runs", "ci", "--apply"]);
    assert.deepEqual([status, pi.read("a.txt"), (await listed(pi))[0].applied], [1, "mine\n", false]);
    assert.match(stderr, /conflict in a\.txt/);
  });

  test("a wrong call exits 2, and an action that the run cannot take exits 1", async (t) => {
    const pi = await start(t);
    await pi.bin(["run", "editor", "Edit", "--handle", "ci"], { replies: [write("a.txt", "new\n")] });
    for (const [args, status, message] of [
      [["cj"], 2, /no run "cj"/],
      [["--stop"], 2, /needs a run's id or handle/],
      [["ci", "--diff", "--apply"], 2, /cannot be given together/],
      [["ci", "--steer", "More"], 1, /has ended/],
      [["ci", "--apply"], 1, /no branch: it changed your files directly/],
    ]) {
      const result = await pi.bin(["runs", ...args]);
      assert.equal(result.status, status);
      assert.match(result.stderr, message);
    }
  });

  test("a handle that two conversations have used is not guessed at", async (t) => {
    const pi = await start(t);
    for (const text of ["one\n", "two\n"])
      await pi.ask(null, {
        replies: [call("delegate", { role: "fixer", task: "Fix", handle: "h" }), write("a.txt", text)],
      });
    const { status, stderr } = await pi.bin(["runs", "h", "--apply"]);
    assert.deepEqual([status, pi.read("a.txt")], [2, "old\n"]);
    for (const { id } of await listed(pi)) assert.ok(stderr.includes(id));
  });

  test("run prints only the answer when stderr is not a terminal", async (t) => {
    const { stdout, stderr } = await (await start(t)).bin(["run", "reviewer", "Look"], { replies: ["Fine."] });
    assert.deepEqual([stdout, stderr], ["Fine.\n", ""]);
  });
});

describe("over RPC", () => {
  test(
    "the widget is plain lines, sent seldom however fast a child writes, and taken away at the end",
    currentOnly,
    async (t) => {
      const { ui, reply } = await withChild(t);
      const widgets = () =>
        ui.events.filter(({ method }) => method === "setWidget").map(({ widgetLines }) => widgetLines);
      for (let piece = 0; piece < 500; piece++) reply.stream.write("word ");
      await until(() =>
        widgets().some((lines) => /^● reviewer \(h\) +working · Look around +1 turn +0 tokens +\d+s$/.test(lines[1])),
      );
      reply.stream.end();
      await until(() => widgets().at(-1) === undefined);
      assert.ok(widgets().length < 30);
    },
  );

  test("a working run is read as far as it has got, and --steer reaches its next request", currentOnly, async (t) => {
    const { pi, ui, reply } = await withChild(t);
    reply.stream.write("So far so good");
    await until(async () => (await said(ui, "/roles runs h")).includes("So far so good"));
    assert.match(await said(ui, '/roles runs h --steer "Only the tests"'), /^Sent to reviewer \(h\)/);
    reply.stream.end();
    await until(() => requestsFor(pi, "Look").length === 2);
    assert.equal(requestsFor(pi, "Look")[1].prompts.at(-1), "Only the tests");
  });

  test("another Pi can see a working run, but only its own can --stop it", currentOnly, async (t) => {
    const { pi, ui } = await withChild(t);
    assert.match((await pi.bin(["runs", "h", "--stop"])).stderr, /working in another Pi/);
    assert.equal(await said(ui, "/roles runs h --stop"), "Stopped reviewer (h).");
    await until(async () => (await ui.ask("next")).prompts.some((text) => text.includes("the user stopped it")));
  });

  test("dialogs choose a run, steer it and stop it", currentOnly, async (t) => {
    const { pi, ui, reply } = await withChild(t);
    await ui.command("/roles runs");
    const [row] = ui.questions.at(-1).options;
    ui.answers.push(row, "Steer", "Hurry");
    await ui.command("/roles runs");
    script(pi, { Look: [openReply()] });
    reply.stream.end();
    await until(() => requestsFor(pi, "Look")[1]?.prompts.at(-1) === "Hurry");
    ui.answers.push(row, "Stop");
    await ui.command("/roles runs");
    assert.deepEqual(ui.questions.at(-2).options, ["Read the transcript"]);
    assert.equal((await listedIn(ui))[0].status, "stopped");
  });

  test("dialogs show a diff and apply it, also without a saved conversation", async (t) => {
    const pi = await start(t);
    const ui = await pi.open("--no-session");
    await ui.ask("go", call("delegate", { role: "fixer", task: "Fix" }), write("a.txt", "new\n"), "Fixed.");
    await ui.command("/roles runs");
    ui.answers.push(ui.questions[0].options[0], "See the diff", "Apply its branch");
    await ui.command("/roles runs");
    assert.match(ui.notices.at(-2), /\+new$/);
    assert.equal(pi.read("a.txt"), "new\n");
    assert.deepEqual(await listed(pi), []);
  });

  test("a conversation lists its own runs, also after a resume, and the others with --all", async (t) => {
    const pi = await start(t);
    await pi.bin(["run", "reviewer", "Elsewhere"]);
    const delegate = (role, task) => call("delegate", { role, task });
    await pi.ask(null, { replies: [delegate("lead", "Outer"), delegate("reviewer", "Inner")] });
    const ui = await pi.open("--continue");
    await ui.command("/roles runs");
    assert.deepEqual(
      ui.questions[0].options.map((row) => row.replace(/ · \w+$/, "")),
      ["lead · done · Outer", "  reviewer · done · Inner"],
    );
    assert.equal((await listedIn(ui, "--all")).length, 3);
  });

  test("what a killed Pi left is listed in another conversation, and can be applied", async (t) => {
    const pi = await start(t);
    const ui = await pi.open("--no-session");
    pi.replies.push(call("delegate", { role: "fixer", task: "Fix" }), write("a.txt", "new\n"), openReply());
    const killed = pi.spawn(["-p", "go"]);
    await until(() => pi.requests.length === 3);
    killed.kill("SIGKILL");
    await once(killed, "exit");
    const [{ id, status }] = await listedIn(ui);
    assert.equal(status, "interrupted");
    await ui.command(`/roles runs ${id} --apply`);
    assert.deepEqual([pi.read("a.txt"), (await listed(pi))[0].applied], ["new\n", true]);
  });
});
