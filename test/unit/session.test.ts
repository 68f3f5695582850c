// What a role does to Pi's tools, model and transcript, and how leaving it undoes that.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { TranscriptPatches, undeclare } from "../../src/host/transcript.ts";
import { parseTools } from "../../src/role/tools.ts";
import { ActiveTools } from "../../src/session/active-tools.ts";
import { ModelSelection } from "../../src/session/model-selection.ts";

describe("active tools", () => {
  const under = (rules) => [parseTools(rules, { from: "r" }, [])];
  function start({ active = ["read", "bash", "edit"], saved = undefined, barred = [] } = {}) {
    const pi = {
      active,
      getActiveTools: () => pi.active,
      setActiveTools: (names) => {
        pi.active = names;
      },
      available: () =>
        ["read", "bash", "edit", "grep", "late"].filter((name) => !barred.includes(name)).map((name) => ({ name })),
      flagsAllow: (name) => !barred.includes(name),
    };
    const tools = new ActiveTools(pi);
    tools.restore(saved);
    return { pi, tools };
  }

  test("a name switches a tool on, and a pattern does not", () => {
    const { pi, tools } = start();
    tools.enforce(under("read, grep"));
    assert.deepEqual(pi.active, ["read", "grep"]);
    tools.enforce(under("*"));
    assert.deepEqual(pi.active, ["read", "bash", "edit"]);
  });

  test("leaving a role keeps what another extension switched on and off meanwhile", () => {
    const { pi, tools } = start();
    tools.enforce(under("read, edit, grep"));
    pi.active = ["read", "grep", "late"];
    tools.enforce(undefined);
    assert.deepEqual(pi.active, ["read", "bash", "late"]);
  });

  test("what another extension switched off comes back only by the user's choice of a role", () => {
    const { pi, tools } = start();
    pi.active = ["read"];
    tools.enforce(under("read, bash"));
    assert.deepEqual(pi.active, ["read"]);
    tools.forgetDisabledElsewhere();
    tools.enforce(under("read, bash"));
    assert.deepEqual(pi.active, ["read", "bash"]);
  });

  test("after a resume with a role's tools, leaving the role gives those from before it, less what a flag bars", () => {
    const first = start();
    first.tools.enforce(under("read, grep"));
    const { pi, tools } = start({ active: first.pi.active, saved: first.tools.save(), barred: ["edit"] });
    tools.enforce(undefined);
    assert.deepEqual(pi.active, ["read", "bash"]);
  });
});

describe("model selection", () => {
  const ROLE = { model: "p/role", thinking: "high" };
  function start(flags = {}) {
    const now = { model: "p/own", thinking: "low" };
    const selection = new ModelSelection({
      current: () => ({ ...now }),
      setModel: async (model) => model !== "p/locked" && Boolean(Object.assign(now, { model })),
      setThinking: (thinking) => Object.assign(now, { thinking }),
      flags: () => flags,
    });
    selection.restore();
    return { now, enter: (role, byUser = true) => selection.apply(role, { byUser }) };
  }

  test("a role's model and level apply until it is left", async () => {
    const { now, enter } = start();
    await enter(ROLE);
    assert.deepEqual(now, ROLE);
    await enter(undefined);
    assert.deepEqual(now, { model: "p/own", thinking: "low" });
  });

  test("a model that the user picked outlasts the model's switch, and yields to the user's", async () => {
    const { now, enter } = start();
    now.model = "p/picked";
    await enter(ROLE, false);
    assert.equal(now.model, "p/picked");
    await enter(ROLE);
    assert.equal(now.model, "p/role");
    await enter(undefined);
    assert.equal(now.model, "p/picked");
  });

  test("--model wins over a role, and with a level after it so does that", async () => {
    const [plain, withLevel] = [start({ model: "p/own" }), start({ model: "p/own:low" })];
    await Promise.all([plain.enter(ROLE), withLevel.enter(ROLE)]);
    assert.deepEqual(plain.now, { model: "p/own", thinking: "high" });
    assert.deepEqual(withLevel.now, { model: "p/own", thinking: "low" });
  });

  test("a model that cannot be set changes nothing", async () => {
    const { now, enter } = start();
    await assert.rejects(enter({ ...ROLE, model: "p/locked" }), { code: "UNKNOWN_MODEL" });
    assert.deepEqual(now, { model: "p/own", thinking: "low" });
  });
});

describe("the transcript's patches", () => {
  const [A, B] = ["A", "B"].map((roles) => ({ roles, skills: null }));
  const system = (timestamp, sections) => ({ role: "system", content: "", timestamp, sections });
  const said = (timestamp) => ({ role: "user", content: "hello", timestamp });
  const outline = (messages) =>
    messages.map(({ role, sections, timestamp }) => (role === "system" ? sections.roles : timestamp));
  const RUN = [system(1, A), said(2)];
  function switched() {
    const entries = [];
    const patches = new TranscriptPatches((customType, data) => entries.push({ type: "custom", customType, data }));
    return { patches, entries, sent: patches.apply(RUN, B) };
  }

  test("without a switch the messages are left alone", () => {
    assert.equal(new TranscriptPatches(assert.fail).apply(RUN, undefined), undefined);
  });

  test("a switch is added once, and keeps its place in later requests", () => {
    const { patches, entries, sent } = switched();
    assert.deepEqual(outline(sent), ["A", 2, "B"]);
    assert.deepEqual(patches.apply([...RUN, said(3)], B), [...sent, said(3)]);
    assert.equal(entries.length, 1);
  });

  test("after a resume it is in the same place, and Pi's own word of it is not repeated", () => {
    const { entries, sent } = switched();
    const resumed = new TranscriptPatches(assert.fail);
    resumed.load(entries);
    assert.deepEqual(resumed.apply([...RUN, system(3, { roles: "B" }), said(4)], undefined), [...sent, said(4)]);
  });

  test("a return to the first role between runs undoes the patch", () => {
    assert.deepEqual(outline(switched().patches.apply([...RUN, said(3)], undefined)), ["A", 2, "B", 3, "A"]);
  });

  test("a tool outside the role is taken out only where nothing withdraws it later", () => {
    const messages = [
      { role: "system", toolsAdded: [{ name: "read" }, { name: "bash" }] },
      { role: "system", toolsAdded: [{ name: "late" }], toolsRemoved: [{ name: "bash" }] },
    ];
    undeclare(messages, (name) => name === "read");
    assert.deepEqual(
      messages.map(({ toolsAdded }) => toolsAdded.length),
      [2, 0],
    );
  });
});
