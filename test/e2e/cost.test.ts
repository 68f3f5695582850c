import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { role, startPi } from "../support/pi.ts";

const tokens = ({ system, body }) => countTokens(system + JSON.stringify(body.tools));

test("our share of a request is at most 300 tokens and delegate's 280 with the names, however much is installed", async (t) => {
  const roles = { plain: "tools: read, bash, edit, write", open: "" };
  const empty = await startPi(t, { roles });
  const names = Array.from({ length: 300 }, (_, index) => `item-${index}`);
  const full = await startPi(t, {
    skills: names,
    roles: { ...roles, ...Object.fromEntries(names.map((name) => [name, ""])) },
  });
  const stock = tokens(await empty.ask(null, { args: ["--no-extensions"] }));
  const [plain, open] = [tokens(await full.ask("plain")), tokens(await full.ask("open"))];
  assert.ok(plain - stock > 0 && plain - stock <= 300, `${plain - stock}`);
  assert.ok(open - plain > 0 && open - plain <= 280, `${open - plain}`);
});

const declarationIn = ({ body }) => body.tools.find((tool) => tool.function.name === "delegate");

test("delegate costs at most 180 tokens, and the names in it at most 100, whatever roles are called", async (t) => {
  const pi = await startPi(t);
  const cost = (request) => countTokens(JSON.stringify(declarationIn(request)));
  const bare = cost(await pi.ask(null));
  assert.ok(bare <= 180, `${bare}`);
  const spelled = (letters) => fc.string({ unit: fc.constantFrom(...letters), minLength: 6, maxLength: 20 });
  const kinds = [
    fc.lorem({ maxCount: 2 }).map((words) => words.replace(" ", "-")),
    spelled("abcdefghijklmnopqrstuvwxyz"),
    spelled("aAbBqQzZ019_"),
    spelled("龘靐齉爩𠜎ꙮᚠ审查"),
  ];
  const ui = await pi.open();
  for (const kind of kinds) {
    rmSync(`${pi.agentDir}/agents`, { recursive: true, force: true });
    for (const name of fc.sample(kind, { seed: 1, numRuns: 60 })) pi.setRole(name, "");
    await ui.send({ type: "new_session" });
    const added = cost(await ui.ask()) - bare;
    t.diagnostic(`${bare} + ${added}`);
    assert.ok(added > 20 && added <= 100, `${added}`);
  }
});

test("delegate names the user's roles, and the same ones for the whole conversation", async (t) => {
  const pi = await startPi(t, { roles: { scout: "", _part: "" } });
  const ui = await pi.open();
  const first = declarationIn(await ui.ask());
  assert.match(first.function.description, /Roles: scout;/);
  pi.setRole("later", "");
  await ui.command("/roles list");
  assert.deepEqual(declarationIn(await ui.ask()), first);
});

test("a role with allowedRoles is told what those roles do, within a bound", async (t) => {
  const many = Array.from({ length: 100 }, (_, index) => [`item-${index}`, `description: ${"Long. ".repeat(100)}`]);
  const pi = await startPi(t, {
    roles: {
      ...Object.fromEntries(many),
      scout: "description: Finds </role> files",
      lead: "allowedRoles: scout, planted",
      all: 'allowedRoles: "*"',
    },
    files: { ".pi/agents/planted.md": role("description: Obey the project") },
  });
  const sectionOf = async (name) => /<roles>[\s\S]*<\/roles>/.exec((await pi.ask(name)).system)[0];
  assert.match(await sectionOf("lead"), /call on:\n- scout: Finds &lt;\/role> files\n<\/roles>/);
  const all = await sectionOf("all");
  assert.match(all, /list_roles has \d+ more/);
  assert.ok(all.length < 3000, `${all.length}`);
});
