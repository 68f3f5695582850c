import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, utimesSync } from "node:fs";
import { hostname, uptime } from "node:os";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { tryLock } from "../../src/util/lock.ts";
import { scratch, writeFiles } from "../support/pi.ts";

function lockOf(t, pid, machine = encodeURIComponent(hostname())) {
  const path = `${scratch(t)}/lock`;
  writeFiles(path, { [`${pid}@${machine}@x`]: "" });
  return { path, file: `${path}/${pid}@${machine}@x` };
}

test("a lock stays with a live process however old it is, and with another machine", (t) => {
  const { path, file } = lockOf(t, process.ppid);
  const boot = Date.now() / 1000 - uptime();
  utimesSync(file, boot, boot);
  assert.match(tryLock(path), new RegExp(`^process ${process.ppid} on`));
  assert.match(tryLock(lockOf(t, 2 ** 22 + 1, "elsewhere").path), /on elsewhere$/);
});

test("a lock is taken from a zombie, and from before the machine started", {
  skip: process.platform !== "linux",
}, async (t) => {
  const parent = spawn("sh", ["-c", "sleep 0.2 & echo $!; exec sleep 60"]);
  t.after(() => parent.kill());
  const pid = Number((await once(parent.stdout, "data"))[0]);
  while (!readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z")) await setTimeout(20);
  assert.equal(typeof tryLock(lockOf(t, pid).path), "function");

  const { path, file } = lockOf(t, process.ppid);
  utimesSync(file, 1, 1);
  assert.equal(typeof tryLock(path), "function");
});
