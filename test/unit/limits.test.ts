import assert from "node:assert/strict";
import { test } from "node:test";
import { workspace } from "../support/catalog.ts";
import { OVERSIZE } from "../support/oversize.ts";
import { writeFiles } from "../support/pi.ts";

for (const [name, files] of Object.entries(OVERSIZE)) {
  test(`${name}: LIMIT_EXCEEDED`, (t) => {
    const { prepare, agentDir } = workspace(t);
    writeFiles(`${agentDir}/agents`, files());
    assert.throws(() => prepare("r"), { code: "LIMIT_EXCEEDED" });
  });
}

test("64 levels that each share both parts of the next are resolved once, and one more level is refused", (t) => {
  const level = (at) => ["a", "b"].map((side) => [`${side}${at}`, at < 63 ? `roles: a${at + 1}, b${at + 1}` : ""]);
  const roles = Object.fromEntries(Array.from({ length: 64 }, (_, at) => level(at)).flat());
  const { prepare } = workspace(t, { roles: { ...roles, deeper: "roles: a30, a0" } });
  assert.equal(prepare("a0").parts.length, 127);
  assert.throws(() => prepare("deeper"), { code: "LIMIT_EXCEEDED" });
});
