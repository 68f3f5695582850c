import assert from "node:assert/strict";
import { test } from "node:test";
import { call } from "../support/pi.ts";
import { bash, delegate, held, read, startTeam, together, write } from "../support/team.ts";

test("between siblings", async (t) => {
  const pi = await startTeam(t, { roles: { first: "" } });
  pi.makeRepository();
  const ui = await pi.open();
  /** Both start, the first makes its change and ends, and then the second makes its calls. */
  async function race(name, change, ...calls) {
    const second = held();
    pi.script(`${name} 1`, () => second.reached.then(() => change));
    pi.script(`${name} 2`, second, ...calls.slice(1));
    const saying = pi.say(ui, together(delegate("first", `${name} 1`), delegate("r", `${name} 2`)));
    await pi.ended(`${name} 1`);
    second.release(calls[0]);
    return { reports: (await saying).results.slice(-2), results: pi.requestsOf(`${name} 2`).at(-1).results };
  }

  await t.test("a write over the other's change is refused, and names it", async () => {
    const { results, reports } = await race("a", write("a", "one"), write("./a", "two"));
    assert.match(results[0], /^NOT_ALLOWED: the subagent first has changed \.\/a/);
    assert.deepEqual([pi.read("a"), reports], ["one", ["report of a 1\n\n[Changed: a]", "report of a 2"]]);
  });

  await t.test("it goes through once the file has been read again", async () => {
    await race("b", write("b", "one"), read("b"), write("b", "one, two"));
    assert.equal(pi.read("b"), "one, two");
  });

  await t.test("a change by a shell line counts too", async () => {
    const { results, reports } = await race("c", bash("echo one > c"), write("c", "two"));
    assert.match(results[0], /^NOT_ALLOWED: the subagent first/);
    assert.match(reports[0], /\[Changed: c\]$/);
  });

  await t.test(
    "a shell line's change to a file that this child wrote counts, and is in the other's result",
    async () => {
      const again = held();
      pi.script("g 1", write("g", "one\n"), again, read("g"), write("g", "one\ntwo\nthree\n"));
      pi.script(
        "g 2",
        () => again.reached.then(() => bash("echo two >> g")),
        () => again.release(write("g", "lost")) ?? pi.ended("g 1").then(() => "done"),
      );
      const { results } = await pi.say(ui, together(delegate("r", "g 1"), delegate("first", "g 2")));
      assert.match(pi.requestsOf("g 1").at(-1).results[1], /^NOT_ALLOWED: the subagent first/);
      assert.deepEqual([pi.read("g"), results.at(-1)], ["one\ntwo\nthree\n", "done\n\n[Changed: g]"]);
    },
  );

  await t.test("an edit of its own does not hide the other's shell line", async () => {
    const edit = call("edit", { path: "h", edits: [{ oldText: "two", newText: "three" }] });
    await race("h", bash("echo one two > h"), edit, write("h", "lost"));
    assert.equal(pi.read("h"), "one three\n");
  });

  await t.test("a shell line that names the file counts as reading it, and no other line does", async () => {
    const calls = [bash("cat i"), write("sub/i", "lost"), bash("cd sub && cat i"), write("sub/i", "one, two")];
    const { results } = await race("i", write("sub/i", "one"), ...calls);
    assert.deepEqual([results[1].split(":")[0], pi.read("sub/i")], ["NOT_ALLOWED", "one, two"]);
  });

  await t.test("an edit, which keeps the other's text, goes through", async () => {
    await race("d", write("d", "one two"), call("edit", { path: "d", edits: [{ oldText: "two", newText: "three" }] }));
    assert.equal(pi.read("d"), "one three");
  });

  await t.test("of two writes at one instant, one is refused", async () => {
    const [one, two] = [held(), held()];
    pi.script("e 1", one);
    pi.script("e 2", two);
    void Promise.all([one.reached, two.reached]).then(() => [
      one.release(write("e", "1")),
      two.release(write("e", "2")),
    ]);
    const { results } = await pi.say(ui, together(delegate("r", "e 1"), delegate("r", "e 2")));
    assert.deepEqual(
      results.filter((text) => text.includes("Changed: e")),
      [`report of e ${pi.read("e")}\n\n[Changed: e]`],
    );
  });

  await t.test("a child that starts after the change may write", async () => {
    pi.script("f 1", write("f", "one"));
    pi.script("f 2", write("f", "two"));
    await pi.say(ui, delegate("r", "f 1"), delegate("r", "f 2"));
    assert.equal(pi.read("f"), "two");
  });
});

test("the files that a run's shell lines changed", async (t) => {
  const files = { "a.txt": "old\n", "b.txt": "old\n", "c.txt": "old\n", "gone/d.txt": "old\n" };
  const pi = await startTeam(t, { roles: { gated: "gate: operator" }, files });
  pi.makeRepository();
  const ui = await pi.open();
  const commit = "git -c user.name=T -c user.email=t@example.com commit -qm x";
  const run = async (role, task, ...replies) => {
    pi.script(task, ...replies);
    await pi.say(ui, delegate(role, task));
    return pi.ended(task);
  };

  await t.test("include those that it committed", async () => {
    assert.deepEqual((await run("r", "commit", bash(`echo new > a.txt && ${commit} -a`))).files, ["a.txt"]);
  });

  await t.test("include the user's own work that it threw away, and none that it left", async () => {
    pi.write({ "b.txt": "mine\n", "scratch.txt": "notes\n", "kept.txt": "mine\n" });
    const { files, diff } = await run("r", "revert", bash("git checkout -- b.txt && rm scratch.txt"));
    assert.deepEqual(files, ["b.txt", "scratch.txt"]);
    assert.match(diff, /-mine\n\+old\n=== scratch\.txt \(removed\)\n.*\n-notes/);
  });

  await t.test("include those in a folder that it removed", async () => {
    assert.deepEqual((await run("r", "remove", bash("rm -r gone"), write("later"))).files, ["gone/d.txt", "later"]);
  });

  await t.test("are shown at the gate as a diff, without what an earlier run did", async () => {
    ui.answers.push("Accept");
    const line = bash(`echo more >> c.txt; echo fresh > q.txt && git add q.txt && ${commit}`);
    const edit = call("edit", { path: "c.txt", edits: [{ oldText: "old", newText: "new" }] });
    assert.deepEqual((await run("gated", "gate", line, edit)).files, ["c.txt", "q.txt"]);
    assert.match(ui.notices.at(-1), /=== c\.txt\n.*\n-old\n\+new\n\+more\n=== q\.txt\n.*\n\+fresh$/);
  });

  await t.test("leave out what the user saves during a line that can only read", async (t) => {
    const line = () => {
      setTimeout(() => pi.write({ "saved.txt": "mine" }), 700);
      return bash("sleep 1.5; git status --short");
    };
    const { files, refused } = await run("reviewer", "look", line);
    if (pi.requestsOf("look")[0].system.includes("no sandbox here")) return t.skip("no sandbox here");
    assert.deepEqual([files, refused], [[], []]);
  });
});
