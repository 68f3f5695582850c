import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call, currentOnly, IS_CURRENT } from "../support/pi.ts";
import { delegate, held, inBackground, read, resultsIn, startTeam, together, until, write } from "../support/team.ts";
import { ANTHROPIC } from "../support/wire-formats.ts";

const roles = {
  three: "maxTurns: 3",
  cheap: "maxCost: 0.25",
  quick: "timeout: 1.5",
  gated: "gate: operator",
  asking: "tools: ?write",
};
const offersTools = ({ tools }) => tools.length > 0;
/** A model that calls tools for as long as it is offered any. */
const tireless = (reply = read(), report = "The report.") =>
  Array(12).fill((request) => (offersTools(request) ? reply : report));

test("a budget", async (t) => {
  const stuck = `pi.registerTool({ name: "stuck", label: "stuck", description: "Never ends", parameters: { type: "object", properties: {} }, execute: () => new Promise(() => {}) });`;
  const cost = { input: 100, output: 0, cacheRead: 0, cacheWrite: 0 };
  const pi = await startTeam(t, { roles, models: [{ id: "first", cost }], extensions: { stuck } });
  const ui = await pi.open();
  const resultOf = async (role, task) => (await pi.say(ui, delegate(role, task))).results.at(-1);
  const offered = (task) => pi.requestsOf(task).map(offersTools);
  const costing = (reply) => ({ ...reply, tokens: 1000 });

  await t.test("of three turns gives three requests, and a last one without tools", async () => {
    pi.script("a", write("a.txt"), ...tireless());
    assert.match(await resultOf("three", "a"), /^The report\.\n\n.*limit of 3 turns[\s\S]*Changed: a\.txt/);
    assert.deepEqual([offered("a"), (await pi.ended("a")).turns], [[true, true, true, false], 4]);
  });

  await t.test("of three turns is not exceeded by an answer in the third", async () => {
    pi.script("b", read(), read());
    assert.deepEqual([await resultOf("three", "b"), offered("b").length], ["report of b", 3]);
  });

  await t.test("holds against a model that still calls tools", async () => {
    pi.script("c", read(), read(), read(), ...Array(9).fill({ text: "So far.", ...write("late") }));
    assert.match(await resultOf("three", "c"), /^So far\.\n\n.*limit of 3 turns/);
    assert.deepEqual([offered("c").length, existsSync(`${pi.cwd}/late`)], [4, false]);
  });

  await t.test("starts afresh, with tools, for a handle's next task", async () => {
    pi.script("again", ...tireless());
    await pi.say(ui, delegate("three", "again", { handle: "h" }), delegate("three", "more", { handle: "h" }));
    assert.deepEqual(offered("again"), [true, true, true, false, true, true, true, false]);
  });

  await t.test("of turns counts and bounds descendants", async () => {
    pi.script("d", delegate("r", "below d"), ...tireless());
    pi.script("below d", ...tireless());
    await resultOf("three", "d");
    assert.deepEqual(
      [offered("d"), offered("below d")],
      [
        [true, false],
        [true, true, false],
      ],
    );
    assert.match(pi.requestsOf("d")[1].results[0], /three's limit of 3 turns/);
  });

  await t.test("gets the reports of background children into the last request", currentOnly, async () => {
    const working = held();
    pi.script("e", inBackground("r", "below e"), () => working.reached.then(() => read()), ...tireless());
    pi.script("below e", working, ...tireless(read(), "From below."));
    const result = resultOf("three", "e");
    await until(() => offered("e").length === 2 && offered("below e").length);
    working.release(read());
    await result;
    assert.deepEqual(offered("e"), [true, true, false]);
    assert.match(resultsIn(pi.requestsOf("e")[2])[0], /From below\./);
  });

  await t.test("of dollars counts and bounds descendants", async () => {
    pi.script("f", costing(delegate("r", "below f")), ...tireless());
    pi.script("below f", ...tireless(costing(read())));
    assert.match(await resultOf("cheap", "f"), /^The report\.\n\n.*limit of \$0\.25/);
    assert.deepEqual(
      [offered("f"), offered("below f")],
      [
        [true, false],
        [true, true, false],
      ],
    );
  });

  await t.test("of seconds stops a run and its descendants, even in a tool that ignores it", async () => {
    pi.script("g", { text: "So far.", ...together(write("g.txt"), delegate("r", "below g")) });
    pi.script("below g", call("stuck"));
    assert.match(await resultOf("quick", "g"), /timeout of 1\.5 seconds[\s\S]*So far\.[\s\S]*Changed: g\.txt/);
    assert.deepEqual([offered("g").length, (await pi.ended("below g")).status], [1, "stopped"]);
  });

  await t.test("of seconds stands still while a descendant waits at the gate or for a yes", async () => {
    ui.answers.push(
      () => sleep(1700, "Accept"),
      () => sleep(1700),
    );
    pi.script("i", delegate("gated", "at the gate"), delegate("asking", "asks"));
    pi.script("at the gate");
    pi.script("asks", write("asked"));
    assert.deepEqual([await resultOf("quick", "i"), ui.answers], ["report of i", []]);
  });

  await t.test("of seconds goes on from where it was after Send back", async () => {
    ui.answers.push("Send back with a remark", "Again");
    pi.script(
      "j",
      () => sleep(900, "First."),
      () => sleep(900, "Second."),
    );
    const { results } = await pi.say(ui, delegate("quick", "j", { gate: "operator" }));
    assert.match(results.at(-1), /timeout of 1\.5 seconds/);
    assert.deepEqual(ui.answers, []);
  });

  await t.test("of seconds wakes the parent of a background run", currentOnly, async () => {
    pi.script("h", held());
    await pi.say(ui, inBackground("quick", "h"));
    await pi.woken(ui, /timeout of 1\.5 seconds/);
  });
});

test("on Anthropic's API the last request declares its tools, as it must, and forbids calling them", async (t) => {
  const pi = await startTeam(t, { roles, format: ANTHROPIC });
  pi.script("a", read(), read(), read(), write("late"), write("late"));
  assert.match((await pi.print(delegate("three", "a"))).results[0], /limit of 3 turns/);
  assert.deepEqual(
    pi
      .requestsOf("a")
      .map((request) => [offersTools(request), request.body.tool_choice?.type === "none", request.problems]),
    [false, false, false, true].map((isLast) => [true, isLast, []]),
  );
  assert.ok(!existsSync(`${pi.cwd}/late`));
});

test("three levels of children work eight at once, and all finish", async (t) => {
  const pi = await startTeam(t);
  const crowd = held();
  let [running, most, leaves] = [0, 0, 0];
  pi.model = async ({ prompts: [task], results }) => {
    const level = Number(task) || 0;
    if (results.length) return "done";
    if (level === 0) return together(...Array(9).fill(delegate("r", "1")));
    if (level < 3) {
      // Waiting in a call and waiting for the background are two ways to hold a place.
      const next = `${level + 1}`;
      return together(delegate("r", next, { handle: "h", background: IS_CURRENT }), delegate("r", next));
    }
    most = Math.max(most, ++running);
    // Each level has been asked by now, unless it is kept out by these eight.
    if (running === 8) setTimeout(crowd.release, 200);
    await crowd();
    running--;
    return `leaf ${++leaves}`;
  };
  const { status } = await pi.ask(null);
  assert.deepEqual([status, most, leaves], [0, 8, 36]);
});

test("roles.maxRuns bounds what one prompt starts, at every depth, and the next prompt starts afresh", async (t) => {
  const pi = await startTeam(t, { settings: { roles: { maxRuns: 2 } } });
  const ui = await pi.open();
  pi.script("a", delegate("r", "b"), delegate("r", "b"));
  pi.script("b");
  assert.match(
    (await pi.say(ui, delegate("r", "a"), delegate("r", "b"))).results[1],
    /^LIMIT_EXCEEDED.*roles\.maxRuns/,
  );
  assert.match(pi.requestsOf("a")[2].results[1], /^LIMIT_EXCEEDED/);
  assert.equal((await pi.say(ui, delegate("r", "b"))).results[2], "report of b");
});
