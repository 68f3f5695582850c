// Nothing that a user has typed or saved is lost to a command.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { call, role, startPi } from "../support/pi.ts";

const withEditor = async (pi, args, script) => {
  pi.write({ "editor.sh": script });
  const { stdout, status } = await pi.bin([...args, "--json"], { env: { EDITOR: "sh editor.sh" } });
  return { status, ...JSON.parse(stdout) };
};
const TYPE = 'echo Typed. >> "$1"';

/** Runs `change` while the next dialog is open, and then gives `answer`. */
function answerAfter(ui, change, answer) {
  ui.answers.shift = () => {
    change();
    return answer;
  };
}

for (const [command, file] of [
  ["edit", "agents/r.md"],
  ["note", "role-notes/r.md"],
]) {
  const start = async (t, home = {}) => {
    const pi = await startPi(t, { roles: { r: "tools: read" }, home: { "role-notes/r.md": "A note.\n", ...home } });
    return { pi, path: `${pi.agentDir}/${file}` };
  };
  const NO_HISTORY = { "pi-roles/history": "A file where the folder should be." };

  test(`${command} keeps the typed text when the save fails`, async (t) => {
    const { pi, path } = await start(t, NO_HISTORY);
    pi.env.TMPDIR = pi.top;
    const before = pi.read(path);
    const { status, kept } = await withEditor(pi, [command, "r"], TYPE);
    assert.deepEqual([status, pi.read(path), pi.read(kept)], [1, before, `${before}Typed.\n`]);
  });

  test(`${command} in Pi keeps the typed text when the save fails`, async (t) => {
    const { pi } = await start(t, NO_HISTORY);
    pi.env.TMPDIR = pi.top;
    const ui = await pi.open();
    ui.answers.push("Typed.");
    await ui.command(`/roles ${command} r`);
    assert.equal(pi.read(/kept at (.*)/.exec(ui.notices.at(-1))[1]), "Typed.\n");
  });

  test(`${command} keeps both texts when the file changes meanwhile`, async (t) => {
    const { pi, path } = await start(t);
    const { status, kept } = await withEditor(pi, [command, "r"], `${TYPE}; echo Theirs. > ${path}`);
    assert.deepEqual([status, pi.read(path), /Typed/.test(pi.read(kept))], [1, "Theirs.\n", true]);
  });

  test(`${command} in Pi leaves a file alone that changes meanwhile`, async (t) => {
    const { pi, path } = await start(t);
    const ui = await pi.open();
    answerAfter(ui, () => pi.write({ [path]: "Theirs." }), "Typed.");
    await ui.command(`/roles ${command} r`);
    assert.deepEqual([pi.read(path), pi.read(/kept at (.*)/.exec(ui.notices.at(-1))[1])], ["Theirs.", "Typed.\n"]);
  });

  test(`${command} leaves the open file in place when the editor returns at once, and names it`, async (t) => {
    const { pi, path } = await start(t);
    const { kept } = await withEditor(pi, [command, "r"], 'printf %s "$1" > opened');
    assert.deepEqual([pi.read(pi.read("opened")), kept], [pi.read(path), pi.read("opened")]);
  });

  test(`${command} fails, and keeps the typed text, when the editor fails`, async (t) => {
    const { pi } = await start(t);
    const { status, kept, problems } = await withEditor(pi, [command, "r"], `${TYPE}; exit 3`);
    assert.deepEqual([status, /Typed/.test(pi.read(kept)), /status 3/.test(problems[0].message)], [1, true, true]);
  });

  test(`${command} saves nothing that is too large to be read back`, async (t) => {
    const { pi, path } = await start(t);
    const before = pi.read(path);
    const { status } = await withEditor(pi, [command, "r"], 'yes word | head -c 1100000 >> "$1"');
    assert.ok(status === 1 && pi.read(path) === before);
  });
}

test("lines that are added to a note at the same time are all kept", async (t) => {
  // Holds each Pi between reading the note and replacing it, which otherwise takes a millisecond.
  const slowDisk = `const real = process.getBuiltinModule?.("fs") ?? require("fs"); const { renameSync } = real;
    real.renameSync = (from, to) => {
      if (to.endsWith("_all.md")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
      renameSync(from, to);
    };`;
  const pi = await startPi(t, { extensions: { slowDisk } });
  await Promise.all(["a", "b", "c"].map((line) => pi.bin(["note", "--add", line])));
  assert.deepEqual(pi.read(`${pi.agentDir}/role-notes/_all.md`).trim().split("\n").sort(), ["a", "b", "c"]);
});

test("note takes --add more than once", async (t) => {
  const pi = await startPi(t);
  await pi.bin(["note", "--add", "- one thing", "--add", "two"]);
  assert.equal(pi.read(`${pi.agentDir}/role-notes/_all.md`), "- one thing\ntwo\n");
});

test("another option that is given twice is refused, not dropped", async (t) => {
  const pi = await startPi(t);
  assert.equal((await pi.bin(["new", "r", "--tools", "!bash", "--tools", "!write"])).status, 2);
});

test("propose_role leaves a file alone that changes while its dialog is open", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read" } });
  const ui = await pi.open("--role", "role-builder");
  answerAfter(ui, () => pi.setRole("r", role("tools: grep")), true);
  const { results } = await ui.ask("go", call("propose_role", { name: "r", content: role("tools: ls") }));
  assert.equal(pi.read(`${pi.agentDir}/agents/r.md`), role("tools: grep"));
  assert.match(results[0], /changed meanwhile/);
});

test("an edit that is saved leaves only the earlier version in the history", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read" } });
  await withEditor(pi, ["edit", "r"], TYPE);
  assert.equal(readdirSync(`${pi.agentDir}/pi-roles/history/r`).length, 1);
});
