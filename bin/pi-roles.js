#!/usr/bin/env node
// Runs `/roles` in the user's own Pi, so that commands see its real skills, tools, models and trust.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const args = process.argv.slice(2);
const end = args.includes("--") ? args.indexOf("--") : args.length;
const isForPi = (arg, index) => index < end && ["--approve", "--no-approve"].includes(arg);
const ours = JSON.stringify(args.filter((arg, index) => !isForPi(arg, index)));

// If the package is installed in Pi too, the second copy stands down.
const entry = fileURLToPath(new URL("../src/index.ts", import.meta.url));
const piArgs = ["--extension", entry, ...args.filter(isForPi), "--no-session", "--print", `/roles ${ours}`];
const pi = process.env.PI_ROLES_PI || "pi";
const [program, ...before] = /\.[cm]?js$/.test(pi) ? [process.execPath, pi] : [pi];

function fail(error) {
  const causes = {
    ENOENT: `cannot find \`${pi}\`. Install Pi (npm install -g @earendil-works/pi-coding-agent), or set PI_ROLES_PI to its path.`,
    E2BIG: "the arguments are too long to pass on. Put the text in a file, and name the file in the task.",
  };
  console.error(`pi-roles: ${causes[error.code] ?? error.message}`);
  process.exit(2);
}

try {
  // Pi would put piped input in front of the command. A terminal stays attached, for $EDITOR.
  const child = spawn(program, [...before, ...piArgs], {
    stdio: [process.stdin.isTTY ? "inherit" : "ignore", "inherit", "inherit"],
  });
  child.on("error", fail);
  child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal]));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
} catch (error) {
  fail(error);
}
