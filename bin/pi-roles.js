#!/usr/bin/env node
// Runs `/roles` in the user's own Pi, so that commands see its real skills, tools, models and trust.
// The other end is src/commands/shell.ts.
import { spawn } from "node:child_process";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { constants } from "node:os";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { launch } from "./launch.js";

// If the package is installed in Pi too, the second copy stands down.
const entry = fileURLToPath(new URL("../extensions/pi-roles/index.ts", import.meta.url));
const pi = process.env.PI_ROLES_PI || "pi";
const NO_PI = `cannot find \`${pi}\`. Install Pi (npm install -g @earendil-works/pi-coding-agent), or set PI_ROLES_PI to its path.`;

const given = process.argv.slice(2);
const end = given.includes("--") ? given.indexOf("--") : given.length;
const isForPi = (arg, index) => index < end && ["--approve", "--no-approve"].includes(arg);
const args = given.filter((arg, index) => !isForPi(arg, index));

// A bug report needs the version most when Pi does not start.
if (args.join(" ") === "--version") {
  console.log(JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version);
} else {
  await readStdin().then(runInPi).catch(fail);
}

/** Only `run` reads it, so a pipe that a caller leaves open holds up nothing else. */
async function readStdin() {
  const isRun = args.find((arg) => arg !== "--json") === "run";
  const wantsHelp = given.slice(0, end).some((arg) => ["--help", "-h"].includes(arg));
  if (!isRun || wantsHelp || process.stdin.isTTY) return "";
  const hint = setTimeout(console.error, 5000, "pi-roles: waiting for stdin to end. To send nothing, add </dev/null.");
  return text(process.stdin).finally(() => clearTimeout(hint));
}

function runInPi(stdin) {
  const piArgs = ["--extension", entry, ...given.filter(isForPi), "--no-session", "--print"];
  const [program, words, options] = launch(pi, piArgs) ?? fail({ code: "ENOENT" });
  const child = spawn(program, words, { ...options, stdio: ["pipe", "inherit", "inherit"] });
  child.on("error", fail);

  // Pi takes its prompt from stdin, where there is no limit on size and no shell to misread it.
  const pidNamespace = existsSync("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : undefined;
  child.stdin.end(`/roles ${JSON.stringify({ args, stdin, pid: process.pid, pidNamespace })}`);
  // A Pi that exits before it reads has said why.
  child.stdin.on("error", () => {});

  let received;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => {
      received = signal;
      child.kill("SIGTERM");
    });
  }
  child.on("exit", (status, signal) => {
    const cause = received ?? signal;
    process.exit(cause ? 128 + constants.signals[cause] : status);
  });
}

function fail(error) {
  console.error(`pi-roles: ${error.code === "ENOENT" ? NO_PI : error.message}`);
  process.exit(2);
}
