import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "../../bin/launch.js";
import { editorLine } from "../../src/commands/shell-editor.ts";

const NPM = "C:\\Users\\A & B %TEMP%\\npm";
const windows = { platform: "win32", execPath: "node.exe", env: { PATH: `C:\\Windows;;"${NPM}"` } };
const having =
  (...paths) =>
  (path) =>
    paths.includes(path);

test("on Windows the bin finds pi.cmd, and no argument is part of the line that cmd.exe reads", () => {
  const args = ["--extension", "C:\\x & calc %PATH% ^!\\index.ts"];
  const [program, words, options] = launch("pi", args, windows, having(`${NPM}\\pi`, `${NPM}\\pi.cmd`));
  assert.deepEqual([program, words.slice(0, -1)], ["cmd.exe", ["/d", "/v:off", "/s", "/c"]]);
  assert.match(words.at(-1), /^"("%\w+%" ?)+"$/);
  const expanded = Array.from(words.at(-1).matchAll(/%(\w+)%/g), ([, name]) => options.env[name]);
  assert.deepEqual([expanded, options.windowsVerbatimArguments], [[`${NPM}\\pi.cmd`, ...args], true]);
});

test("on Windows a pi.exe or a script starts without a shell", () => {
  assert.deepEqual(launch("D:/pi/pi", ["a"], windows, having("D:\\pi\\pi.exe")), ["D:\\pi\\pi.exe", ["a"], {}]);
  assert.deepEqual(launch("D:\\cli.js", ["a"], windows), ["node.exe", ["D:\\cli.js", "a"], {}]);
});

test("on Windows a pi.cmd in the working folder is not run", () => {
  assert.equal(launch("pi", [], windows, having("pi.cmd")), undefined);
});

test("on Windows the editor keeps its arguments, and a path with spaces is one word", () => {
  const path = "C:\\Program Files\\Editor\\edit.exe";
  assert.equal(editorLine("code --wait", "win32", having()), 'code --wait "%PI_ROLES_DRAFT%"');
  assert.equal(editorLine(path, "win32", having(path)), `"${path}" "%PI_ROLES_DRAFT%"`);
});
