import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { isRunning } from "../../src/util/lock.ts";
import { call, currentOnly, IS_CURRENT, working } from "../support/pi.ts";
import {
  bash,
  delegate,
  held,
  inBackground,
  read,
  resultsIn,
  startTeam,
  together,
  until,
  write,
} from "../support/team.ts";

const count = (request, text) => JSON.stringify(request.body.messages).split(text).length - 1;
const steer = (handle, task) => call("delegate", { handle, task });
const stop = (handle) => call("delegate", { handle, stop: true });

/** Scripts a child that writes a file, says something, and then sits in a shell line. Gives that line's process. */
function sleeper(pi, task) {
  pi.script(task, write(`${task}.txt`), { text: "Half done.", ...bash(`echo $$ > ${task}.pid; exec sleep 600`) });
  return () => until(() => existsSync(`${pi.cwd}/${task}.pid`) && Number(pi.read(`${task}.pid`)));
}

test("in the background", currentOnly, async (t) => {
  const pi = await startTeam(t, { roles: { slow: "background: true", boss: "tools: read, delegate" } });
  const ui = await pi.open();

  await t.test("a run returns at once with a made-up handle, and its result wakes the parent once", async () => {
    const answer = held();
    pi.script("a", answer);
    assert.match((await pi.say(ui, inBackground("r", "a"))).results.at(-1), /new handle "r-1" in the background/);
    answer.release("found a");
    assert.deepEqual(resultsIn(await pi.woken(ui, /found a/)), ["[Subagent r (r-1) has ended]\nfound a"]);
    assert.deepEqual([count(await pi.say(ui), "found a"), pi.requestsOf("main").length], [1, 4]);
  });

  await t.test("a made-up handle continues the conversation without a role", async () => {
    assert.equal((await pi.say(ui, steer("r-1", "more"))).results.at(-1), "report of a");
    assert.deepEqual(pi.requestsOf("a").at(-1).prompts, ["a", "more"]);
  });

  await t.test("a role's `background: true` holds unless the call says otherwise", async () => {
    pi.script("b");
    pi.script("c");
    const { results } = await pi.say(ui, together(delegate("slow", "b"), delegate("slow", "c", { background: false })));
    assert.match(results.slice(-2).join("|"), /"slow-1" in the background.*\|report of c$/);
    await pi.woken(ui, /report of b/);
  });

  await t.test("results that land together wake the parent once", async () => {
    const answers = ["d", "e", "f"].map((task) => [task, held()]);
    for (const [task, answer] of answers) pi.script(task, answer);
    await pi.say(ui, together(...answers.map(([task]) => inBackground("r", task))));
    await Promise.all(answers.map(([, answer]) => answer.reached));
    for (const [task, answer] of answers) answer.release(`found ${task}`);
    assert.equal(
      resultsIn(await pi.woken(ui, /found [def]/))
        .at(-1)
        .match(/found/g).length,
      3,
    );
  });

  for (const [task, last] of [
    ["tool call", read()],
    ["answer", "finished"],
  ]) {
    await t.test(`a result that lands during a turn follows its ${task}`, async () => {
      const [turn, answer] = [held(), held()];
      pi.script(task, answer);
      const from = pi.requestsOf("main").length;
      const saying = pi.say(ui, inBackground("r", task), turn);
      await turn.reached;
      answer.release(`found ${task}`);
      await pi.ended(task);
      turn.release(last);
      const request = await saying;
      assert.deepEqual([count(request, `found ${task}`), pi.requestsOf("main").length - from], [1, 3]);
      assert.match(request.messages.at(-1).text, /^\[Subagent/);
    });
  }

  await t.test("the user chats while three work; one is steered, one stopped, and the third arrives once", async () => {
    const [steered, third] = [held(), held()];
    pi.script("steered", steered, ({ prompts }) => `heard: ${prompts.at(-1)}`);
    pi.script("third", third);
    const shell = sleeper(pi, "stopped");
    await pi.say(
      ui,
      together(...["steered", "stopped", "third"].map((task) => inBackground("r", task, { handle: task }))),
    );
    const [pid] = await Promise.all([shell(), steered.reached]);
    await pi.say(ui, "chatting");
    const { results } = await pi.say(ui, together(steer("steered", "/role off"), stop("stopped")));
    assert.match(results.at(-2), /^Sent to r \(steered\)/);
    assert.match(results.at(-1), /you stopped it[\s\S]*Half done\.[\s\S]*Changed: .*stopped\.txt/);
    await until(() => !isRunning(pid));
    steered.release(read());
    third.release("found third");
    await pi.woken(ui, /heard: \/role off/);
    await pi.woken(ui, /found third/);
    const last = await pi.say(ui);
    assert.deepEqual(
      [count(last, "found third"), count(last, "Half done"), pi.requestsOf("stopped").length],
      [1, 1, 2],
    );
  });

  await t.test("a second call for a handle in the same message steers the first", async () => {
    const answer = held();
    pi.script("twice", answer, "heard both");
    const isFirst = (request) => request.prompts[0]?.startsWith("twice");
    pi.script("twice\n\nand this", answer);
    const { results } = await pi.say(ui, together(inBackground("r", "twice", { handle: "h" }), steer("h", "and this")));
    assert.match(results.at(-1), /^Sent to/);
    answer.release("heard both");
    await pi.woken(ui, /heard both/);
    assert.match(pi.requests.findLast(isFirst).prompts.join(), /and this/);
  });

  await t.test("stopping what is not running is an error", async () => {
    assert.match((await pi.say(ui, stop("h"))).results.at(-1), /No subagent is running under the handle "h"/);
  });

  await t.test("Esc leaves runs working, and a result that was waiting joins without waking the parent", async () => {
    const [turn, early, late] = [held(), held(), held()];
    pi.script("early", early);
    pi.script("late", late);
    const saying = pi.say(ui, together(inBackground("r", "early"), inBackground("r", "late")), turn);
    await turn.reached;
    early.release("found early");
    await pi.ended("early");
    await ui.send({ type: "abort" });
    await saying;
    const from = pi.requestsOf("main").length;
    await until(async () => JSON.stringify(await ui.send({ type: "get_messages" })).includes("found early"));
    late.release("found late");
    const request = await pi.woken(ui, /found late/);
    assert.deepEqual([count(request, "found early"), pi.requestsOf("main").length - from], [1, 1]);
  });

  await t.test("after a switch to a narrower role, a wider run can be stopped but not steered", async () => {
    const answer = held();
    pi.script("wide", answer);
    await pi.say(ui, inBackground("r", "wide", { handle: "wide" }));
    await ui.command("/role boss");
    const { results } = await pi.say(ui, steer("wide", "write for me"), stop("wide"));
    assert.match(results.at(-2), /^NOT_ALLOWED.*above your ceiling/);
    assert.match(results.at(-1), /you stopped it/);
  });

  await t.test(
    "after a switch to a wider role, a run and its children keep the ceiling they started under",
    async () => {
      const answer = held();
      pi.script("narrow", answer, delegate("r", "grandchild"));
      pi.script("grandchild", write("out"));
      await pi.say(ui, inBackground("r", "narrow"));
      await ui.command("/role off");
      answer.release(write("out"));
      await pi.woken(ui, /report of narrow/);
      assert.deepEqual(
        [working(pi.requestsOf("grandchild")[0]), existsSync(`${pi.cwd}/out`)],
        [["delegate", "read"], false],
      );
    },
  );
});

test("a child with background children", currentOnly, async (t) => {
  const pi = await startTeam(t);
  const ui = await pi.open();

  await t.test("waits for them, and every token is counted once in Pi's totals", async () => {
    const answer = held();
    pi.script(
      "middle",
      together(inBackground("r", "leaf"), delegate("r", "near")),
      () => answer.release({ text: "found leaf", tokens: 1000 }) ?? "Waiting.",
      (request) => `Relay: ${resultsIn(request)}`,
    );
    pi.script("leaf", answer);
    pi.script("near", { text: "near", tokens: 5000 });
    await pi.say(ui, inBackground("r", "middle"));
    await pi.woken(ui, /Relay: .*\nfound leaf/);
    assert.equal((await ui.send({ type: "get_session_stats" })).tokens.input, 6000 + 10 * (pi.requests.length - 2));
  });

  await t.test("can be steered and stopped while it waits, and takes them with it", async () => {
    const shell = sleeper(pi, "deep");
    pi.script("waiter", inBackground("r", "deep"), "Waiting.", "Still waiting.");
    await pi.say(ui, inBackground("r", "waiter", { handle: "w" }));
    const pid = await shell();
    await pi.say(ui, steer("w", "any news?"));
    await until(() => pi.stored(".jsonl").some((path) => pi.read(path).includes("Still waiting.")));
    assert.match((await pi.say(ui, stop("w"))).results.at(-1), /Still waiting\.[\s\S]*deep\.txt/);
    await until(() => !isRunning(pid));
    assert.deepEqual([pi.requestsOf("waiter").length, pi.requestsOf("deep").length], [3, 2]);
  });
});

for (const mode of ["text", "json"]) {
  test(`${mode} mode waits for background runs, and exits with the final answer`, currentOnly, async (t) => {
    const pi = await startTeam(t);
    const answer = held();
    pi.script("a", answer);
    const waiting = () => void setImmediate(answer.release, "found a") ?? "Waiting.";
    pi.script("main", inBackground("r", "a"), waiting, (request) => `Final: ${resultsIn(request)[0].split("\n")[1]}`);
    const { status, stdout, stderr } = await pi.ask(null, { args: ["--mode", mode] });
    const events =
      mode === "json" &&
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
    const final = events
      ? events.findLast(({ type }) => type === "message_end").message.content[0].text
      : stdout.trim();
    assert.deepEqual([status, final, stderr], [0, "Final: found a", ""]);
  });
}

test("a run goes on, and its result arrives once, after", currentOnly, async (t) => {
  const pi = await startTeam(t, { settings: { compaction: { keepRecentTokens: 1 } } });
  const ui = await pi.open();
  await ui.ask("first");
  const changes = {
    "/tree": async (finish) => finish(await ui.tree(await ui.entryOf("go on"))),
    async compaction(finish) {
      const summary = held();
      pi.script("main", summary);
      const compacting = ui.send({ type: "compact" });
      await summary.reached;
      await finish();
      summary.release("Summary.");
      await compacting;
    },
  };
  for (const [name, change] of Object.entries(changes)) {
    await t.test(name, async () => {
      const answer = held();
      pi.script(name, answer);
      await pi.say(ui, inBackground("r", name));
      await change(() => answer.release(`found ${name}`) ?? pi.ended(name));
      await pi.woken(ui, new RegExp(`found ${name}`));
      assert.equal(count(await pi.say(ui), `found ${name}`), 1);
    });
  }
});

test(
  "a run is stopped with its shell, its conversation is told, and its handle goes on, after",
  currentOnly,
  async (t) => {
    const pi = await startTeam(t);
    let ui = await pi.open();
    const back = (sessionPath) => ui.send({ type: "switch_session", sessionPath });
    const reopen = async (path) => {
      ui = await pi.open("--session", path);
    };
    const endings = {
      new: [() => ui.send({ type: "new_session" }), back],
      fork: [async () => ui.send({ type: "fork", entryId: await ui.entryOf("go on") }), back],
      reload: [() => ui.reload(), () => {}],
      quit: [() => ui.close(), reopen],
      sigterm: [() => ui.child.kill("SIGTERM") && once(ui.child, "exit"), reopen],
    };
    for (const [name, [end, resume]] of Object.entries(endings)) {
      await t.test(name, async () => {
        const shell = sleeper(pi, name);
        await pi.say(ui, inBackground("r", name, { handle: name }));
        const [pid, { sessionFile }] = [await shell(), await ui.send({ type: "get_state" })];
        const before = pi.requests.length;
        await end();
        await until(() => !isRunning(pid));
        await resume(sessionFile);
        assert.equal(pi.requests.length, before);
        const request = await pi.say(ui, steer(name, "carry on"));
        const told = resultsIn(request).filter((text) => text.includes(`(${name})`));
        assert.equal(told.length, 1);
        assert.match(told[0], new RegExp(`was stopped[^]*Half done[^]*${name}\\.txt[^]*can continue`));
        assert.equal(request.results.at(-1), `report of ${name}`);
      });
    }
  },
);

for (const background of [true, false]) {
  const skip = background && currentOnly.skip;
  test(`SIGTERM ends print mode and the ${background ? "background" : "foreground"} run it waits for`, {
    skip,
  }, async (t) => {
    const pi = await startTeam(t);
    const shell = sleeper(pi, "a");
    pi.script("main", delegate("r", "a", { background }));
    const child = pi.spawn(["-p", "hello"]);
    const pid = await shell();
    child.kill("SIGTERM");
    await until(() => child.exitCode === 143 && !isRunning(pid));
    const { status, text } = await pi.ended("a");
    assert.deepEqual([status, text, pi.requestsOf("a").length], ["stopped", "Half done.", 2]);
  });
}

test("on 0.73.1 a background run is waited for, and its result says why", { skip: IS_CURRENT }, async (t) => {
  const pi = await startTeam(t);
  pi.script("a");
  assert.match(
    (await pi.print(inBackground("r", "a"))).results[0],
    /^report of a\n\n\[Background runs need current Pi/,
  );
});

test("200 background runs leave memory, listeners and open files flat", {
  skip: currentOnly.skip || process.platform !== "linux",
}, async (t) => {
  const probe = `pi.registerCommand("probe", { handler: async (_args, ctx) => {
    for (let round = 0; round < 3; round++) { await new Promise(setImmediate); globalThis.gc(); }
    const files = fs.readdirSync("/proc/self/fd").filter((fd) => { try { return !fs.readlinkSync("/proc/self/fd/" + fd).startsWith("socket"); } catch {} });
    const listeners = process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0);
    ctx.ui.notify(JSON.stringify({ files: files.length, listeners, heap: process.memoryUsage().heapUsed }));
  } });`;
  // A run that stayed in memory would hold this text, so 200 of them would show as 20 MB.
  const pi = await startTeam(t, {
    roles: { big: `---\ntools: read\n---\n${"x".repeat(100_000)}` },
    extensions: { probe },
  });
  pi.env.NODE_OPTIONS += " --expose-gc";
  pi.script("small");
  // One run lasts throughout, as in a conversation that is never without one.
  pi.script("long", held());
  const ui = await pi.open();
  await pi.say(ui, inBackground("r", "long"));
  let started = 0;
  const measureAfter = async (rounds) => {
    for (let round = 0; round < rounds; round++) {
      await pi.say(ui, together(...Array(40).fill(inBackground("big", "small"))));
      started += 40;
      await until(() => count(pi.requestsOf("main").at(-1), "report of small") === started);
      await until(async () => !(await ui.send({ type: "get_state" })).isStreaming);
    }
    await ui.command("/probe");
    return JSON.parse(ui.notices.at(-1));
  };
  const [before, after] = [await measureAfter(1), await measureAfter(5)];
  t.diagnostic(JSON.stringify({ before, after }));
  assert.deepEqual([after.files, after.listeners], [before.files, before.listeners]);
  assert.ok(after.heap - before.heap < 6_000_000, `the heap grew by ${after.heap - before.heap} bytes`);
});
