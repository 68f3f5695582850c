// Records in each released format. These fixtures never change: a new format adds its own.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { startPi, working } from "../support/pi.ts";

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
  const hash = (text) => createHash("sha256").update(text).digest("hex").slice(0, 16);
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
