import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../../scripts/hosts.js";
import { SCHEMA, SCHEMA_PATH } from "../../scripts/schema.js";
import { FIELD_NAMES } from "../../src/role/fields.ts";
import { workspace } from "../support/catalog.ts";

const LAYERS =
  "util role catalog policy prepare search host ui session subagents tools bridges routing commands shared.ts index.ts".split(
    " ",
  );
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const sources = readdirSync(`${ROOT}/src`, { recursive: true }).filter((name) => name.endsWith(".ts"));
const pages = [
  "README.md",
  ...readdirSync(`${ROOT}/docs`)
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const layerOf = (path) => LAYERS.indexOf(path.split("/")[0]);

test("each layer imports only from those above it, and nothing above host knows Pi", () => {
  for (const file of sources) {
    assert.ok(layerOf(file) >= 0, `${file} is in no layer`);
    for (const [, target] of read(`src/${file}`).matchAll(/(?:from |import\()"([^"]+)"/g)) {
      if (target.startsWith("."))
        assert.ok(layerOf(join(dirname(file), target)) <= layerOf(file), `${file} imports ${target}`);
      else assert.ok(layerOf(file) >= LAYERS.indexOf("host") || !target.includes("/pi-"), `${file} imports ${target}`);
    }
  }
});

test("only the choice of host imports the file for Pi 0.73.1", () => {
  assert.deepEqual(
    sources.filter((file) => read(`src/${file}`).includes('legacy.ts"')),
    ["host/version.ts"],
  );
});

test("only index.ts subscribes to Pi", () => {
  assert.deepEqual(
    sources.filter((file) => /\b(pi|events)\.on\(/.test(read(`src/${file}`))),
    ["index.ts"],
  );
});

test("no export is a variable, since the bundle's parts hand each other values", () => {
  assert.deepEqual(
    sources.filter((file) => /^export (let|var) /m.test(read(`src/${file}`))),
    [],
  );
});

test("role.schema.json is the schema that validates (npm run schema)", () => {
  assert.equal(readFileSync(SCHEMA_PATH, "utf8"), SCHEMA);
});

test("the manual's example roles and settings load without a warning", (t) => {
  const blocks = (language) =>
    pages.flatMap((page) =>
      Array.from(read(page).matchAll(new RegExp(`\`\`\`${language}\n([\\s\\S]*?)\`\`\``, "g")), ([, text]) => text),
    );
  const roles = blocks("markdown")
    .filter((text) => /^name: /m.test(text))
    .map((text) => [/^name: (.*)/m.exec(text)[1], text]);
  const examples = readdirSync(`${ROOT}/examples/agents`).map((name) => [
    `agents/examples/${name}`,
    read(`examples/agents/${name}`),
  ]);
  const user = Object.fromEntries([...examples, ...roles.map(([name, text]) => [`agents/${name}.md`, text])]);
  assert.ok(roles.length >= 5);
  for (const settings of blocks("json")) {
    const { prepare } = workspace(t, { user, settings });
    for (const [name] of roles) assert.deepEqual(prepare(name).warnings, [], name);
  }
});

test("the manual names every field, and its links lead somewhere", () => {
  for (const field of FIELD_NAMES) assert.ok(read("docs/role-files.md").includes(`\`${field}\``), field);
  for (const page of pages) {
    for (const [, link] of read(page).matchAll(/\]\((?!http|#)([^)#]+)/g))
      assert.ok(existsSync(join(ROOT, dirname(page), link)), `${page}: ${link}`);
  }
});
