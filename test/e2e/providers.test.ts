// The main agent on the other providers' APIs, whose requests Pi lays out differently after a switch.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { call, currentOnly, IS_CURRENT, startPi, working } from "../support/pi.ts";
import { ANTHROPIC, GOOGLE, RESPONSES } from "../support/wire-formats.ts";

const roles = {
  lead: "skills: lint\ntools: read, write, delegate",
  reader: "skills: deploy\ntools: read",
  twin: "skills: deploy\ntools: read, write, delegate",
};
const skills = ["lint", "deploy", "other"];
const to = (role) => call("switch_role", { role });
const read = call("read", { path: "AGENTS.md" });
const write = call("write", { path: "out", content: "x" });

/** `takesChanges` is the `compat` of Pi's default model there, which takes later changes of prompt and tools. */
const PROVIDERS = {
  Anthropic: {
    format: ANTHROPIC,
    ids: ["claude-opus-5-5", "claude-sonnet-5-5"],
    takesChanges: { supportsMidConvoSystemMessages: true, supportsMidConvoToolChanges: true },
  },
  Responses: {
    format: RESPONSES,
    ids: ["gpt-6.2-sol", "gpt-6.1-sol"],
    takesChanges: { supportsMidConvoSystemMessages: true, supportsAdditionalTools: true },
  },
  Google: { format: GOOGLE, ids: ["gemini-4-argon", "gemini-3.5-flash"] },
};

const assertValid = (requests) =>
  assert.deepEqual(
    requests.flatMap(({ problems }) => problems),
    [],
  );

function assertKeepsPrefix(requests) {
  for (const [index, { cached }] of requests.slice(0, -1).entries())
    assert.deepEqual(requests[index + 1].cached.slice(0, cached.length), cached, `request ${index + 2}`);
}

for (const [name, { format, ids, takesChanges }] of Object.entries(PROVIDERS)) {
  const start = (t, compat = IS_CURRENT ? takesChanges : undefined) =>
    startPi(t, {
      roles: { ...roles, elsewhere: `tools: read\nmodel: test/${ids[1]}` },
      skills,
      format,
      models: ids.map((id) => ({ id, reasoning: true, compat })),
    });

  describe(name, () => {
    test("a role's text, skills and tools are in the first request, and no other tool is", async (t) => {
      const request = await (await start(t)).ask("reader");
      assert.deepEqual([request.roles, request.skills, request.stdout], [["reader"], ["deploy"], "done\n"]);
      assert.deepEqual([working(request), request.defined], [["read"], request.tools]);
      assert.match(request.system, /The project rules/);
      assertValid(request.requests);
    });

    test("a switch is whole on the next request of the same run", async (t) => {
      const { requests } = await (await start(t)).ask("lead", { replies: [to("reader"), read, to("lead")] });
      assert.deepEqual(
        requests.map((request) => [request.roles, request.skills].join()),
        ["lead,lint", "reader,deploy", "reader,deploy", "lead,lint"],
      );
      if (IS_CURRENT) assert.deepEqual([working(requests[1]), working(requests[3])], [["read"], working(requests[0])]);
      assertValid(requests);
    });

    test("a tool that a switch took away is refused", async (t) => {
      const { requests, results } = await (await start(t)).ask("lead", { replies: [to("reader"), write] });
      assert.match(results[1], /NOT_ALLOWED: write is outside your role/);
      assertValid(requests);
    });

    test("a child has its own role, and its answer reaches the parent", async (t) => {
      const replies = [call("delegate", { role: "reader", task: "the task" }), read, "the answer"];
      const { requests, results } = await (await start(t)).ask("lead", { replies });
      const child = requests[1];
      assert.deepEqual([child.roles, working(child), child.prompts], [["reader"], ["read"], ["the task"]]);
      assert.deepEqual(results, ["the answer"]);
      assertValid(requests);
    });

    test("a role keeps the cached prefix from request to request", async (t) => {
      const { requests } = await (await start(t)).run(["--role", "lead", "-p", "one", "two"], { replies: [read] });
      assert.equal(requests.length, 3);
      assertKeepsPrefix(requests);
    });

    test("a switch to a role with another model gives valid requests in the same run", currentOnly, async (t) => {
      const { requests } = await (await start(t)).ask("lead", { replies: [read, to("elsewhere"), read] });
      assert.deepEqual([requests.length, requests.at(-1).roles], [4, ["elsewhere"]]);
      assertValid(requests);
    });

    test("after a switch to a role with another model, the next prompt goes to that model", async (t) => {
      const pi = await start(t);
      const request = await pi.run(["--role", "lead", "-p", "one", "two"], { replies: [to("elsewhere")] });
      assert.deepEqual([request.model, request.roles, request.problems], [ids[1], ["elsewhere"], []]);
    });

    if (!takesChanges) return;

    test("where the model takes tool changes, every switch keeps the cached prefix", currentOnly, async (t) => {
      const { requests } = await (await start(t)).run(["--role", "lead", "-p", "one", "two", "/role twin", "three"], {
        replies: [to("reader"), read],
      });
      assert.deepEqual(
        requests.map((request) => request.roles.join()),
        ["lead", "reader", "reader", "reader", "twin"],
      );
      assertKeepsPrefix(requests);
      assertValid(requests);
    });

    test("there, a tool that a switch took away stays defined, and is withdrawn", currentOnly, async (t) => {
      const request = await (await start(t)).ask("lead", { replies: [to("reader")] });
      assert.deepEqual([request.defined.includes("write"), request.tools.includes("write")], [true, false]);
    });

    test("where it takes only system messages, the prefix is kept until the tools change", currentOnly, async (t) => {
      const pi = await start(t, { supportsMidConvoSystemMessages: true });
      const { requests } = await pi.ask("lead", { replies: [to("twin"), to("reader")] });
      assertKeepsPrefix(requests.slice(0, 2));
      assert.notDeepEqual(requests[2].cached[0], requests[1].cached[0]);
      assert.ok(!requests[2].defined.includes("write"));
      assertValid(requests);
    });
  });
}
