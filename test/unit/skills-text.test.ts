import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { pick } from "../../src/role/selectors.ts";
import { listsFor, selectorsOf } from "../../src/role/skill-list.ts";
import { withSkills } from "../../src/role/skills-text.ts";
import { withJsonValue } from "../../src/util/json-edit.ts";

const file = (skills) => `---\n# Mine\nname:   r\n${skills}tools: read # only\n---\n\nText.  \nskills: no\n`;

for (const [before, entries, after] of [
  ["skills: a, b\n", "a b c", "skills: a, b, c\n"],
  ["skills: a, b # why\n", "a", "skills: a # why\n"],
  ["skills:   a,b,c\n", "b c", "skills:   b,c\n"],
  ["skills: a\n", "b", "skills: b\n"],
  ["skills: a-*\n", "a-* !a-b", "skills: a-*, !a-b\n"],
  ['skills: "a, b"\n', "b c", 'skills: "b, c"\n'],
  ['skills: "!a"\n', "*", 'skills: "*"\n'],
  ["skills: all\n", "* !a", "skills: all, !a\n"],
  ["skills: none\n", "a", "skills: a\n"],
  ["skills: [ a, b ] # why\n", "a !c", 'skills: [ a, "!c" ] # why\n'],
  ["skills: ['a', 'b']\n", "b c", "skills: ['b', 'c']\n"],
  ["skills: x-{a,b}, c\n", "x-{a,b}", "skills: x-{a,b}\n"],
  ["skills: []\n", "a", "skills: [a]\n"],
  ["skills: # later\n", "a", "skills: [a] # later\n"],
  ["skills: [\n  a, # one\n  b # two\n]\n", "a b c", "skills: [\n  a, # one\n  b, # two\n  c\n]\n"],
  ["skills: [\n  a,\n  b,\n]\n", "a", "skills: [\n  a,\n]\n"],
  ["skills: [\n  a,\n  b\n]\n", "a", "skills: [\n  a\n]\n"],
  ["skills:\n- a\n- b\n", "b 007", 'skills:\n- b\n- "007"\n'],
  [
    "skills:\n    - a # one\n    # - x\n    - b # two\n\n# Next\n",
    "b c",
    "skills:\n    # one\n    # - x\n    - b # two\n    - c\n\n# Next\n",
  ],
  ['skills:\n  - "!a"\n  - "!b"\n', "* !b", 'skills:\n  - "*"\n  - "!b"\n'],
  ["skills: |\n  a\n  b\n", "b", "skills: |\n  b\n"],
  ["Skill: a\n", "a b", "Skill: a, b\n"],
  ["skills: # mine\n  - a\n  # - x\n", "", "# mine\n  # - x\n"],
]) {
  test(`${JSON.stringify(before)} becomes [${entries}] in its own style, with any line ending`, () => {
    for (const form of [(text) => text, (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`]) {
      assert.equal(withSkills(form(file(before)), entries.split(" ").filter(Boolean), "r.md"), form(file(after)));
    }
  });
}

test("a header without skills gains one line, and a file without a header gains only a header", () => {
  assert.equal(withSkills("---\n  name: r\n---", ["a"], "r.md"), "---\n  name: r\n  skills: [a]\n---");
  assert.equal(withSkills("---\n---\nText", ["a"], "r.md"), "---\nskills: [a]\n---\nText");
  assert.equal(withSkills("\ufeffText\r\n", ["a"], "r.md"), "\ufeff---\r\nskills: [a]\r\n---\r\nText\r\n");
});

test("a list that another key borrows is left alone, since that key would change too", () => {
  assert.equal(withSkills("---\nskills: &mine [a]\nrequires: {skills: *mine}\n---\n", ["a", "b"], "r.md"), undefined);
  assert.equal(
    withSkills("---\nx-list: &mine [a]\nskills: *mine\n---\n", ["a", "b"], "r.md"),
    "---\nx-list: &mine [a]\nskills: a, b\n---\n",
  );
});

const NAMES = ["a", "b", "x-a", "x-b", "none", "007", "odd (one)"];
const skills = NAMES.map((name) => ({ name }));
const lists = fc.array(fc.constantFrom("a", "b", "x-a", "x-*", "*", "!a", "!x-b", "!x-*", "!*", "gone"), {
  maxLength: 4,
});
const STYLES = [
  (list) => `skills: ${list.join(", ")} # why\n`,
  (list) => `skills: ${JSON.stringify(list)} # why\n`,
  (list) => `skills:\n${list.map((entry) => `  - "${entry}"\n`).join("")}  # why\n`,
  (list) => `skills: [\n${list.map((entry) => `  '${entry}'`).join(",\n")} # why\n]\n`,
];

test("any wanted skills can be written over any list and any parts, and nothing else changes", () => {
  const property = fc.property(
    lists,
    lists,
    fc.subarray(NAMES),
    fc.constantFrom(...STYLES),
    (parts, own, wanted, style) => {
      const inherited = selectorsOf(parts);
      const [list] = listsFor(new Set(wanted), { inherited, own, skills });
      const selectors = [...inherited, ...selectorsOf(list)];
      const listed = selectors.length ? [...pick(selectors, skills).keys()].map(({ name }) => name) : [];
      assert.deepEqual(listed.sort(), wanted.toSorted());
      const text = withSkills(file(own.length ? style(own) : "# why\n"), list, "r.md");
      assert.ok(text.startsWith("---\n# Mine\nname:   r\n") && text.endsWith("---\n\nText.  \nskills: no\n"));
      assert.ok(text.includes("# why\n") && text.includes("\ntools: read # only\n"));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test("taking the last skill from a list that also takes one away does not list all the others", () => {
  assert.deepEqual(listsFor(new Set(), { inherited: [], own: ["a", "!b"], skills })[0], ["a", "!b", "!a"]);
});

test("keeping a few of all the skills names those few", () => {
  assert.deepEqual(listsFor(new Set(["b"]), { inherited: [], own: ["*", "!a"], skills })[0], ["!a", "b"]);
});

test("one JSON value changes, and the rest of the text stays", () => {
  const text = '\ufeff{\r\n\t"n": 12345678901234567890,\r\n\t"o": {"k": "}"}\r\n}\r\n';
  const added = withJsonValue(text, ["k"], "v");
  assert.equal(added, text.replace('"}"}', '"}"},\r\n\t"k": "v"'));
  assert.equal(withJsonValue(added, ["k"], undefined), text);
  const key = fc.constantFrom("a", "b", 'c"');
  const property = fc.property(
    fc.dictionary(key, fc.jsonValue()),
    key,
    fc.option(fc.jsonValue(), { nil: undefined }),
    (data, name, value) => {
      const changed = withJsonValue(JSON.stringify({ in: data }, null, 1), ["in", name], value);
      assert.equal(JSON.stringify(JSON.parse(changed)), JSON.stringify({ in: { ...data, [name]: value } }));
    },
  );
  fc.assert(property, { seed: 1 });
});
