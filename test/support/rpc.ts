// Drives one Pi process over RPC, as a user at a screen would.
import assert from "node:assert/strict";
import { once } from "node:events";
import { ROOT } from "../../scripts/hosts.js";

/** Pi compiles an extension once for each path, which takes a third as long as its start. So this one's stays the same. */
const CONTROLS = `${ROOT}/test/support/extensions/controls.ts`;

export async function connect(pi, args) {
  const child = pi.spawn(["--mode", "rpc", "-e", CONTROLS, ...args], { stdin: "pipe" });
  const waiting = new Set();
  let [id, buffered, stderr] = [0, "", ""];
  const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const next = (wanted) => new Promise((resolve, reject) => waiting.add({ wanted, resolve, reject }));

  const ui = {
    child,
    footer: undefined,
    notices: [],
    questions: [],
    events: [],
    /** What the user answers to the next dialogs. With none left they cancel. A function may take its time. */
    answers: [],
    next,
    async send(command) {
      const sent = String(++id);
      write({ ...command, id: sent });
      const response = await next((event) => event.type === "response" && event.id === sent);
      assert.ok(response.success, response.error);
      return response.data;
    },
    /** A slash command, or a prompt that starts no run. */
    command: (message) => ui.send({ type: "prompt", message }),
    reload: () => ui.command("/do-reload"),
    tree: (entryId) => ui.command(`/do-tree ${entryId}`),
    /** Sends a prompt, and gives the last request of its run. */
    async ask(message = "hello", ...replies) {
      pi.replies.push(...replies);
      await Promise.all([next((event) => event.type === "agent_end"), ui.command(message)]);
      while ((await ui.send({ type: "get_state" })).isStreaming);
      return pi.requests.at(-1);
    },
    async entryOf(prompt) {
      return (await ui.send({ type: "get_fork_messages" })).messages.find(({ text }) => text === prompt).entryId;
    },
    async close() {
      child.stdin.end();
      await once(child, "exit");
    },
  };

  function respond(id, answer) {
    const reply =
      answer === undefined
        ? { cancelled: true }
        : typeof answer === "boolean"
          ? { confirmed: answer }
          : { value: answer };
    write({ type: "extension_ui_response", id, ...reply });
  }
  function receive(event) {
    ui.events.push(event);
    assert.notEqual(event.type, "extension_error", JSON.stringify(event));
    if (event.method === "notify") ui.notices.push(event.message);
    if (event.method === "setStatus" && event.statusKey === "role") ui.footer = event.statusText;
    if (["confirm", "select", "input", "editor"].includes(event.method)) {
      ui.questions.push(event);
      const answer = ui.answers.shift();
      if (typeof answer === "function") void answer().then((late) => respond(event.id, late));
      else respond(event.id, answer);
    }
    for (const waiter of waiting) if (waiter.wanted(event) && waiting.delete(waiter)) waiter.resolve(event);
  }
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    const lines = (buffered + chunk).split("\n");
    buffered = lines.pop();
    for (const line of lines) receive(JSON.parse(line));
  });
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const timer = setTimeout(() => child.kill("SIGKILL"), 120_000);
  child.on("exit", () => {
    clearTimeout(timer);
    for (const { reject } of waiting) reject(new Error(`Pi exited: ${stderr}`));
  });
  await ui.send({ type: "get_state" });
  return ui;
}
