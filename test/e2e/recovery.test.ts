import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, statSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { call, IS_CURRENT } from "../support/pi.ts";
import { delegate, held, inBackground, resultsIn, startTeam, together, write } from "../support/team.ts";

const roles = { apart: "isolation: worktree" };

test("a transcript is kept owner-only, for 30 days", async (t) => {
  const pi = await startTeam(t);
  pi.script("old");
  pi.script("recent");
  await pi.print(delegate("r", "old"), delegate("r", "recent"));
  const [old, recent] = [await pi.ended("old"), await pi.ended("recent")];
  assert.match(pi.read(old.transcript), /report of old/);
  for (const path of [...pi.stored(""), dirname(dirname(old.transcript))])
    assert.equal(statSync(path).mode & 0o077, 0, path);

  for (const path of pi.stored("").filter((each) => statSync(each).isFile())) {
    const then = Date.now() / 1000 - (path.includes(old.id) ? 31 : 29) * 24 * 60 * 60;
    utimesSync(path, then, then);
  }
  await pi.print();
  assert.deepEqual([pi.stored(".jsonl"), pi.records().map(({ task }) => task)], [[recent.transcript], ["recent"]]);
});

test("under --no-session nothing of a run is kept", async (t) => {
  const pi = await startTeam(t, { roles });
  pi.makeRepository();
  pi.script("secret", write("out"));
  pi.script("main", together(inBackground("r", "other"), delegate("apart", "secret", { handle: "h" })));
  pi.script("other");
  assert.match((await pi.ask(null, { args: ["--no-session"] })).results[1], /on the branch/);
  const kept = readdirSync(`${pi.agentDir}/pi-roles`, { recursive: true, withFileTypes: true });
  assert.deepEqual(
    kept
      .filter((entry) => entry.isFile() && /runs|handles/.test(entry.parentPath))
      .map(({ name }) => name)
      .filter((name) => name !== "tidied"),
    [],
  );
});

test("after SIGKILL", async (t) => {
  const pi = await startTeam(t, { roles });
  pi.makeRepository();
  const [plain, apart] = [held(), held()];
  pi.script("plain", { text: "So far.", ...write("plain.txt") }, plain);
  pi.script("apart", write("apart.txt"), apart, write("more.txt"));
  pi.script("finished");
  pi.script(
    "main",
    together(delegate("r", "plain"), delegate("r", "finished"), delegate("apart", "apart", { handle: "h" })),
  );
  const child = pi.spawn(["-p", "hello"]);
  await Promise.all([plain.reached, apart.reached, pi.ended("finished")]);

  await t.test("but not before, another Pi takes up what was left", async () => {
    assert.equal((await pi.ask(null, { args: ["--no-session"] })).stderr, "");
    child.kill("SIGKILL");
    await once(child, "exit");
    assert.match(
      (await pi.ask(null, { args: ["--no-session"] })).stderr,
      /Pi ended while subagents were working.*pi-roles\/h-/,
    );
  });

  const ui = await pi.open("-c");
  await t.test("the parent gets each result, or what was said and changed, without being woken", async () => {
    const before = pi.requests.length;
    const [told] = resultsIn(await pi.say(ui));
    for (const part of [
      /report of finished/,
      /interrupted.*\n\nIt had written:\n\nSo far\.\n\n\[Changed: plain\.txt/,
      /branch pi-roles\/h-/,
    ])
      assert.match(told, part);
    assert.equal(pi.requests.length, before + 1);
  });

  await t.test("a handle goes on from the changes that were left", async () => {
    const { results } = await pi.say(ui, call("delegate", { handle: "h", task: "go on" }));
    assert.match(results.at(-1), /Changed: apart\.txt, more\.txt/);
  });

  await t.test("a later start tells nothing twice", async () => {
    await ui.close();
    const again = await pi.ask(null, { args: ["-c"] });
    assert.deepEqual([resultsIn(again).length, again.stderr], [1, ""]);
  });
});

test("30 SIGKILLs at random moments lose no finished result, transcript or worktree change", async (t) => {
  const pi = await startTeam(t, { roles });
  pi.makeRepository();
  // A moment is some milliseconds after one of a round's requests, so that a slow machine is hit in every phase too.
  const moments = fc.sample(fc.noBias(fc.tuple(fc.nat(4), fc.nat(50))), { seed: 13, numRuns: 30 });
  const scripted = pi.model;
  for (const [round, [step, delay]] of moments.entries()) {
    for (const task of [`apart-${round}`, `plain-${round}`]) pi.script(task, write(task, task));
    const calls = [delegate("apart", `apart-${round}`), delegate("r", `plain-${round}`, { background: IS_CURRENT })];
    const child = pi.spawn(["-c", "-p", `round ${round}`]);
    let seen = -1;
    pi.model = (request) => {
      // The request of a Pi that was just killed can still arrive.
      if (seen < 0 && request.prompts.at(-1) !== `round ${round}`) return scripted(request);
      if (++seen === step) setTimeout(() => child.kill("SIGKILL"), delay);
      return seen ? scripted(request) : together(...calls);
    };
    await once(child, "exit");
  }
  pi.model = scripted;

  const told = JSON.stringify((await pi.ask(null, { args: ["-c"] })).body.messages);
  const records = pi.records();
  for (const task of Array.from({ length: 30 }, (_, round) => [`apart-${round}`, `plain-${round}`]).flat()) {
    const record = records.find((each) => each.task === task);
    // A second request shows that the file had been written.
    if (pi.requestsOf(task).length < 2) continue;
    const transcript = pi.read(record.transcript);
    assert.ok(transcript.includes('"name":"write"'), task);
    assert.deepEqual(record.files, [task]);
    if (task.startsWith("apart")) assert.equal(pi.git("show", `${record.branch.name}:${task}`), task);
    const times = told.split(new RegExp(`report of ${task}\\b`)).length - 1;
    assert.equal(times, transcript.includes(`report of ${task}`) ? 1 : 0, task);
  }
  const statuses = records.map(({ status }) => status);
  t.diagnostic(
    `${statuses.filter((status) => status === "interrupted").length} of ${statuses.length} runs were interrupted`,
  );
  assert.deepEqual(new Set(statuses), new Set(["done", "interrupted"]));
  assert.deepEqual(
    [pi.git("worktree", "list").split("\n").length, readdirSync(`${pi.agentDir}/pi-roles/worktrees`)],
    [1, []],
  );
  assert.doesNotMatch(pi.git("status", "--porcelain"), /apart/);
});
