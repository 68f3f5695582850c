import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { isUnavailable, reportIn } from "../../src/subagents/report.ts";

const said = (text, stopReason = "stop") => ({ role: "assistant", stopReason, content: [{ type: "text", text }] });
const calling = (text) => said(text, "toolUse");
const LONG = "A finding. ".repeat(30).trim();

for (const [name, messages, report] of [
  [
    "announcements are left out",
    [calling("Let me look."), calling("Now the tests:"), calling("Green."), said("Fixed.")],
    "Green.\n\nFixed.",
  ],
  ["remarks on the way to a full report are left out", [calling("That is odd."), said(LONG)], LONG],
  ["a report beside a call is kept", [calling(LONG), calling("Saved."), said("Done.")], `${LONG}\n\nSaved.\n\nDone.`],
  [
    "the last text before a closing word is always kept",
    [calling("I'll say 42."), said("Done.")],
    "I'll say 42.\n\nDone.",
  ],
  [
    "a long closing that points back keeps what it points to",
    [calling("It is 42."), said(`See above. ${LONG}`)],
    `It is 42.\n\nSee above. ${LONG}`,
  ],
  [
    "a short finding before a closing word is kept",
    [calling("It is 42."), said("That is all.")],
    "It is 42.\n\nThat is all.",
  ],
  [
    "a child that was cut off gives all that it said",
    [calling("Let me look."), said("Half", "aborted")],
    "Let me look.\n\nHalf",
  ],
  ["what is said twice is given once", [calling("Same."), said("Same.")], "Same."],
]) {
  test(name, () => assert.equal(reportIn(messages), report));
}

test("every answer is in the report, whatever comes before or after it", () => {
  const message = fc.tuple(fc.lorem(), fc.constantFrom("stop", "toolUse", "error", "aborted"));
  fc.assert(
    fc.property(fc.array(message), (pairs) => {
      const report = reportIn(pairs.map(([text, reason]) => said(text, reason)));
      return pairs.every(([text, reason]) => reason !== "stop" || report.includes(text));
    }),
    { seed: 1 },
  );
});

test("only an error of quota or availability is worth another model", () => {
  const errors = [
    "429 Too Many Requests",
    "You exceeded your quota",
    "Connection error.",
    "400 bad schema",
    "401 bad key",
  ];
  assert.deepEqual(
    errors.map((errorMessage) => isUnavailable({ ...said("", "error"), errorMessage })),
    [true, true, true, false, false],
  );
});
