// Records in each released format. These fixtures never change: a new format adds its own.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { call, startPi, working, writeFiles } from "../support/pi.ts";

const only = (name) => [{ text: name, allow: true, patterns: [name], from: "kept" }];
const AGENT_V1 = {
  role: "kept",
  names: ["kept"],
  description: "",
  source: "user",
  path: "/gone/kept.md",
  parts: ["kept"],
  instructions: '<role name="kept">\nKept text.\n</role>',
  skills: [{ name: "lint", path: "/gone/SKILL.md", from: "kept" }],
  skillSelectors: only("lint"),
  tools: [{ name: "grep", from: "kept" }],
  limits: [only("grep")],
  cut: [],
  model: "test/second",
  extensionSelectors: [],
  reflexes: [],
  warnings: [],
};
const hash = (text) => createHash("sha256").update(text).digest("hex").slice(0, 16);
const facts = (request) => [request.roles, request.skills, working(request), request.model];
const KEPT = [["kept"], ["lint"], ["grep"], "second"];

test("a conversation with version 1 entries resumes in its role, and leaves it exactly", async (t) => {
  const pi = await startPi(t, { skills: ["lint", "deploy"] });
  const timestamp = "2027-01-01T00:00:00.000Z";
  const baseline = {
    tools: { stock: ["read", "ls"], lent: ["grep"], hidden: ["read", "ls"], withdrawn: [] },
    steering: { own: { model: "test/third" }, picked: { model: false, thinking: false } },
  };
  const entries = [
    { type: "session", version: 3, id: "stored", timestamp, cwd: pi.cwd },
    {
      type: "custom",
      id: "a",
      parentId: null,
      timestamp,
      customType: "pi-roles:baseline",
      data: { version: 1, ...baseline },
    },
    {
      type: "custom",
      id: "b",
      parentId: "a",
      timestamp,
      customType: "pi-roles:role",
      data: { version: 1, chosen: AGENT_V1 },
    },
  ];
  pi.write({ "stored.jsonl": entries.map((entry) => `${JSON.stringify(entry)}\n`).join("") });
  const { requests } = await pi.run(["--session", "stored.jsonl", "-p", "one", "/role off", "two"]);
  assert.deepEqual(facts(requests[0]), KEPT);
  assert.deepEqual(
    [requests[1].model, requests[1].tools.includes("ls"), requests[1].tools.includes("grep")],
    ["third", true, false],
  );
});

test("a version 1 handle gives its saved answer, and continues", async (t) => {
  const pi = await startPi(t, { skills: ["lint", "deploy"] });
  const record = {
    version: 1,
    options: { role: "kept" },
    agent: AGENT_V1,
    usedAt: "2027-01-01T00:00:00.000Z",
    requests: [{ id: "1", task: hash("task"), text: "Saved." }],
  };
  pi.write({ [`${pi.agentDir}/pi-roles/handles/${hash(pi.cwd)}/h.json`]: record });
  assert.equal((await pi.bin(["run", "kept", "task", "--handle", "h", "--request-id", "1"])).stdout, "Saved.\n");
  assert.deepEqual(facts(await pi.bin(["run", "kept", "more", "--handle", "h"])), KEPT);
});

/** A home as release 0.1.0 left it: `lead` gave the handle `scout` a task, and then switched to `helper`. */
async function withStoredHome(t) {
  const pi = await startPi(t, { skills: ["lint", "deploy"] });
  const stored = readFileSync(new URL("../support/stored-0.1.0.json", import.meta.url), "utf8");
  writeFiles(pi.top, JSON.parse(stored.replaceAll("%HOME%", pi.top).replaceAll("%PROJECT%", hash(pi.cwd))));
  return pi;
}

test("a conversation of 0.1.0 keeps its switch, its ceiling and its handle", async (t) => {
  const pi = await withStoredHome(t);
  const replies = [
    call("switch_role", { role: "lead" }),
    "Back.",
    call("write", { path: "a.md", content: "" }),
    call("delegate", { handle: "scout", task: "Which word?" }),
  ];
  const { requests } = await pi.run(["--session", "stored.jsonl", "-p", "one", "two"], { replies });
  assert.deepEqual([requests[0].roles, working(requests[0])], [["helper"], ["grep", "read"]]);
  assert.match(requests[3].results.at(-1), /^NOT_ALLOWED/);
  assert.deepEqual(facts(requests[3]), [["lead"], ["lint"], ["bash", "delegate", "read", "write"], "second"]);
  assert.deepEqual(requests[4].prompts, ["Remember the word heron", "Which word?"]);
});

test("a project's handle of 0.1.0 continues its conversation, with the tools that it had", async (t) => {
  const pi = await withStoredHome(t);
  const request = await pi.bin(["run", "helper", "Which word?", "--handle", "ci"]);
  assert.deepEqual(
    [request.prompts, working(request)],
    [
      ["Remember the word otter", "Which word?"],
      ["grep", "read"],
    ],
  );
});

test("the routing log of 0.1.0 counts in stats", async (t) => {
  const pi = await withStoredHome(t);
  await pi.ask("lead", { prompt: "Rotate the jwt" });
  const { lenses } = JSON.parse((await pi.bin(["stats", "--json"])).stdout);
  assert.deepEqual(
    lenses.map(({ name, fired }) => [name, fired]),
    [["auth", 2]],
  );
});
