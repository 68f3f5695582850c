// A Pi whose main agent and subagents each follow a script of their own, so that they can run side by side.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { call, startPi } from "./pi.ts";

export const delegate = (role, task, more = {}) => call("delegate", { role, task, ...more });
export const inBackground = (role, task, more = {}) => delegate(role, task, { background: true, ...more });
export const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
export const write = (path, content = "x") => call("write", { path, content });
export const read = (path = "AGENTS.md") => call("read", { path });
export const bash = (command) => call("bash", { command });

/** The messages of a request that brought the results of background runs. */
export const resultsIn = ({ prompts }) => prompts.filter((text) => text.startsWith("[Subagent "));

/** A reply that waits for `release(reply)`. `reached` gives its request. */
export function held() {
  let [reach, release] = [];
  const reached = new Promise((resolve) => {
    reach = resolve;
  });
  const released = new Promise((resolve) => {
    release = resolve;
  });
  return Object.assign((request) => reach(request) ?? released, { reached, release });
}

export async function until(check) {
  for (const end = Date.now() + 30_000; Date.now() < end; await setTimeout(10)) {
    const value = await check();
    if (value) return value;
  }
  assert.fail(`This never came true: ${check}`);
}

export async function startTeam(t, setup = {}) {
  const pi = await startPi(t, { ...setup, roles: { r: "", ...setup.roles } });
  const scripts = new Map();
  const scriptOf = ({ prompts }) => (scripts.has(prompts[0]) ? prompts[0] : "main");
  const requestsOf = (task) => pi.requests.filter((request) => scriptOf(request) === task);
  const script = (task, ...replies) => void scripts.set(task, replies);
  const folder = `${pi.agentDir}/pi-roles/runs`;
  const stored = (ending) =>
    (existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
      .filter((name) => name.endsWith(ending))
      .map((name) => `${folder}/${name}`);
  const records = () => stored(".json").map((path) => JSON.parse(pi.read(path)));
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
      cwd: pi.cwd,
      env: pi.env,
      encoding: "utf8",
    }).trimEnd();
  pi.model = (request) => {
    const task = scriptOf(request);
    const reply = scripts.get(task)?.shift() ?? (task === "main" ? "ok" : `report of ${task}`);
    return typeof reply === "function" ? reply(request) : reply;
  };

  return Object.assign(pi, {
    /** The replies to the subagent whose first task is `task`, or to "main". After them it answers plainly. */
    script,
    requestsOf,
    stored,
    records,
    git,
    /** The record of the run with this task, once it has ended. */
    ended: (task) => until(() => records().find((record) => record.task === task && record.endedAt)),
    /** Sends a prompt that the main agent answers with `replies`, and gives its last request. */
    async say(ui, ...replies) {
      script("main", ...replies);
      await ui.ask("go on");
      return requestsOf("main").at(-1);
    },
    /** The same in print mode. */
    print(...replies) {
      script("main", ...replies);
      return pi.ask(null);
    },
    /** The main agent's first request with a result that matches, once it has answered that. */
    async woken(ui, pattern) {
      const request = await until(() => requestsOf("main").find((each) => pattern.test(resultsIn(each).join("\n"))));
      await until(async () => !(await ui.send({ type: "get_state" })).isStreaming);
      return request;
    },
    makeRepository() {
      rmSync(`${pi.cwd}/.git`, { recursive: true });
      git("init", "-q", "-b", "main");
      git("add", "-A");
      git("commit", "-qm", "Start");
    },
  });
}
