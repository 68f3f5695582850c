// Scopes by the rules of Windows, on any system.
import assert from "node:assert/strict";
import { win32 } from "node:path";
import { test } from "node:test";
import { absolute, inScope } from "../../src/policy/paths.ts";
import { permits } from "../../src/policy/policy.ts";
import { parseTools } from "../../src/role/tools.ts";

const WINDOWS = { path: win32, home: () => "C:\\Users\\me", realPath: (path) => path, ignoresCase: true };
const ROOT = "C:\\code\\app";
const rulesOf = (text) => parseTools(text, { from: "r" }, []);

for (const [rule, path, fits] of [
  ["write(**)", "src\\a.md", true],
  ["write(**)", "D:/other/a.md", false],
  ["write(**)", "\\\\server\\share\\a.md", false],
  ["write(docs/**)", "docs\\..\\src\\a.md", false],
  ["write(docs/**)", "c:/code/app/docs/a.md", true],
  ["write(docs/**)", "/c/code/app/docs/a.md", true],
  ["write(docs/**)", "/d/code/app/docs/a.md", false],
  ["write(~/notes/**)", "C:\\Users\\me\\notes\\a.md", true],
  ["write(~/notes/**)", "~\\notes\\a.md", true],
  ["write(/c/notes/**)", "C:\\notes\\a.md", true],
  ["!write(**/*.env)", "Config\\A.ENV", true],
]) {
  test(`${path} is ${fits ? "in" : "outside"} ${rule}`, () => {
    const written = absolute(path, ROOT, WINDOWS);
    assert.equal(inScope({ written, real: written }, rulesOf(rule)[0], ROOT, WINDOWS), fits);
  });
}

test("what holds bash back takes powershell away, whose lines cannot be judged", () => {
  const keeps = (rules) => permits([rulesOf(rules)], "powershell", () => []);
  assert.deepEqual(["!write", "!bash", "!bash(rm *)", "read, bash(git *)"].map(keeps), [true, false, false, false]);
});
