import assert from "node:assert/strict";
import { test } from "node:test";
import { delegate, startTeam, write } from "../support/team.ts";

const busy = { status: 503, error: "overloaded" };

test("with a list of models", async (t) => {
  const pi = await startTeam(t, {
    roles: { listed: "model: test/second, test/third\nmaxTurns: 3" },
    settings: { retry: { enabled: true, maxRetries: 1, baseDelayMs: 1, provider: { maxRetries: 0 } } },
  });
  const ui = await pi.open();
  const settings = pi.read(`${pi.agentDir}/settings.json`);
  const run = async (task, ...replies) => {
    pi.script(task, ...replies);
    const { results } = await pi.say(ui, delegate("listed", task));
    return { result: results.at(-1), models: pi.requestsOf(task).map(({ model }) => model) };
  };

  await t.test("Pi's own retry comes first", async () => {
    assert.deepEqual(await run("a", busy), { result: "report of a", models: ["second", "second"] });
  });

  await t.test("the next model takes over the work so far, at no cost in turns, and the result says so", async () => {
    const { result, models } = await run("b", write("b.txt"), busy, busy);
    assert.deepEqual(models, ["second", "second", "second", "third"]);
    assert.match(result, /^report of b\n\n\[test\/second failed \(.*overloaded.*\), so test\/third took over/);
    assert.equal(pi.requestsOf("b")[3].results.length, 1);
  });

  await t.test("the main agent's model and the user's default stay", () => {
    assert.deepEqual(
      [pi.requestsOf("main").at(-1).model, pi.read(`${pi.agentDir}/settings.json`)],
      ["first", settings],
    );
  });

  await t.test("when the last fails too, the parent gets the cause, what was said and the files", async () => {
    const { result, models } = await run("c", { text: "So far.", ...write("c.txt") }, ...Array(9).fill(busy));
    assert.deepEqual(models, ["second", "second", "second", "third", "third"]);
    assert.match(result, /^The subagent failed.*overloaded[\s\S]*So far\.[\s\S]*Changed: c\.txt/);
  });

  await t.test("a request that is wrong in itself is not tried on another model", async () => {
    assert.deepEqual((await run("d", { status: 400, error: "bad schema" })).models, ["second"]);
  });
});
