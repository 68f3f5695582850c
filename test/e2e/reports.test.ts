// What reaches the parent of all that a child said.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, startPi } from "../support/pi.ts";

const delegate = call("delegate", { role: "worker", task: "the task" });

test("a report beside a last tool call reaches the parent", async (t) => {
  const pi = await startPi(t);
  const replies = [delegate, { text: "The bug is in the parser.", ...call("read", { path: "AGENTS.md" }) }, "Done."];
  assert.deepEqual((await pi.ask(null, { replies })).results, ["The bug is in the parser.\n\nDone."]);
});

test("a report reaches the parent although it opens like an announcement, or a longer closing follows", async (t) => {
  const pi = await startPi(t);
  const pairs = [
    ["Let me summarise: the bug is in a.ts line 3.", "Done."],
    ["A finding. ".repeat(21).trim(), "That was all of the review. ".repeat(10).trim()],
  ];
  const replies = pairs.flatMap(([text, closing]) => [
    delegate,
    { text, ...call("read", { path: "AGENTS.md" }) },
    closing,
  ]);
  assert.deepEqual(
    (await pi.ask(null, { replies })).results,
    pairs.map((pair) => pair.join("\n\n")),
  );
});

test("a report before another extension's follow-up reaches the parent", async (t) => {
  const memory = `let asked = false;
    pi.on("agent_end", () => {
      if (asked || pi.getActiveTools().includes("switch_role")) return;
      asked = true;
      pi.sendUserMessage("Save what you learned.", { deliverAs: "followUp" });
    });`;
  const pi = await startPi(t, { extensions: { memory } });
  const { results } = await pi.ask(null, { replies: [delegate, "The bug is in the parser.", "Nothing to save"] });
  assert.match(results[0], /^The bug is in the parser\./);
});

test("a child that overflows its context is compacted and finished", async (t) => {
  const pi = await startPi(t, { settings: { compaction: { keepRecentTokens: 1 } } });
  const overflow = { status: 400, error: "Your input exceeds the context window of this model" };
  const script = [call("read", { path: "AGENTS.md" }), call("read", { path: "AGENTS.md" }), overflow, "The report."];
  pi.model = ({ tools }) => (tools.includes("switch_role") ? "ok" : tools.length ? script.shift() : "Summary.");
  const { results, requests } = await pi.ask(null, { replies: [delegate] });
  assert.deepEqual(results, ["The report."]);
  assert.match(requests.at(-2).prompts[0], /Summary\./);
});
