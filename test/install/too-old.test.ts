// A release under Pi's current name from before the oldest that pi-roles supports.
import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { hostNamed, OLDEST, TOO_OLD } from "../../scripts/hosts.js";
import { installHost } from "../../scripts/install.js";
import { call, IS_CURRENT, startPi } from "../support/pi.ts";

const host = hostNamed(TOO_OLD);

function assertRefused({ status, stdout, stderr, requests }) {
  assert.ok(`${stdout}${stderr}`.includes(OLDEST), `${stdout}${stderr}`);
  assert.doesNotMatch(`${stdout}${stderr}`, /is not a function|TypeError/);
  assert.notEqual(status, 0);
  assert.equal(requests.length, 0);
}

describe(`Pi ${TOO_OLD} is told that ${OLDEST} is the oldest`, { skip: !IS_CURRENT && "runs with current Pi" }, () => {
  before(() => installHost(host));

  for (const args of [["list"], ["run", "planner", "a task"]]) {
    test(`by \`pi-roles ${args[0]}\``, async (t) => {
      assertRefused(await (await startPi(t)).bin(args, { env: { PI_ROLES_PI: host.cli } }));
    });
  }

  test("by --role, before any request", async (t) => {
    assertRefused(await (await startPi(t)).ask("planner", { program: host.cli }));
  });

  test("and no subagent starts", async (t) => {
    const replies = [call("delegate", { role: "planner", task: "a task" })];
    const { stderr, results = [], requests } = await (await startPi(t)).ask(null, { program: host.cli, replies });
    assert.ok([stderr, ...results].join().includes(OLDEST), [stderr, ...results].join());
    assert.deepEqual(
      requests.flatMap(({ roles }) => roles),
      [],
    );
  });
});
