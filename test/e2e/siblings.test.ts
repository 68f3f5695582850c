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
