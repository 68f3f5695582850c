// Subagents in a real terminal: the widget, `/roles runs`, results, the gate, and the progress of `pi-roles run`.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { describe, test } from "node:test";
import { ROOT } from "../../scripts/hosts.js";
import { commitProject, inBackground, openReply, script, until } from "../support/children.ts";
import { CLI, call, currentOnly, HOST, startPi } from "../support/pi.ts";
import { needsTmux, openTerminal } from "../support/terminal.ts";

const roles = { fixer: "isolation: worktree\ntools: write", lead: "tools: delegate", asker: "tools: ?write" };
const delegate = (role, task, more = {}) => call("delegate", { role, task, ...more });
const write = (path, content) => call("write", { path, content });
const numbered = (word, count) => Array.from({ length: count }, (_, at) => `- ${word} ${at + 1}.\n`).join("");

/** Has the main agent give `replies`, and its children follow `scripts`. */
async function open(t, scripts, replies, size = {}) {
  const pi = await startPi(t, { roles, files: { "a.txt": "old\n" } });
  commitProject(pi);
  const main = script(pi, scripts);
  main.push(...replies);
  const terminal = await openTerminal(pi, { width: 80, height: 30, ...size });
  await terminal.enter("Begin");
  return { pi, terminal, main };
}

async function openRuns(terminal, after) {
  await terminal.waitFor(after);
  await terminal.enter("/roles runs");
  await terminal.waitFor("esc close");
}

describe("the widget", needsTmux, () => {
  for (const width of [80, 160])
    test(`has a line for each run at ${width} columns, a nested one indented, until they end`, async (t) => {
      const reply = openReply();
      const scripts = { Outer: [{ ...delegate("reviewer", "Inner"), tokens: 12_000 }], Inner: [reply] };
      const { terminal } = await open(t, scripts, [delegate("lead", "Outer", { handle: "h" })], { width });
      await terminal.waitFor(
        /\n ● lead \(h\) +delegate reviewer · Outer +2 turns +12k tokens +\d+s\n {3}● reviewer +working · Inner +1 turn /,
      );
      reply.stream.end("Fine.");
      assert.doesNotMatch(await terminal.waitFor("That is all."), /Subagents:/);
    });

  test("keeps its height with many runs, and counts them all", currentOnly, async (t) => {
    const runs = Array.from({ length: 20 }, (_, at) => ["reviewer", `h${at}`, "Look"]);
    const { terminal } = await open(t, { Look: runs.map(openReply) }, [inBackground(...runs)]);
    const screen = await terminal.waitFor("Subagents: 8 working, 12 queued (12 not shown)");
    assert.equal(screen.match(/● reviewer/g).length, 8);
  });
});

describe("/roles runs", needsTmux, () => {
  test("follows a transcript as it grows, except while the user has scrolled back", async (t) => {
    const reply = openReply();
    const { terminal } = await open(t, { Look: [reply] }, [delegate("reviewer", "Look")]);
    await openRuns(terminal, "● reviewer");
    await terminal.press("Enter");
    reply.stream.write(numbered("Early", 60));
    await terminal.waitFor("Early 60.");
    // Pi 1.4.0 keeps PageUp for its own scrolling.
    await terminal.press(HOST === "oldest" ? "Up" : "PageUp");
    const [, top, length] = /(\d+)–\d+ of (\d+)/.exec(
      await terminal.waitFor((screen) => !screen.includes("Early 60.")),
    );
    reply.stream.write(numbered("Late", 20));
    await terminal.waitFor(new RegExp(` ${top}–\\d+ of ${Number(length) + 20}`));
    await terminal.press("End");
    await terminal.waitFor("Late 20.");
    reply.stream.write("- The last.");
    await terminal.waitFor("The last.");
  });

  test("steers a run and stops it", async (t) => {
    const reply = openReply();
    const { pi, terminal } = await open(t, { Look: [reply, openReply()] }, [delegate("reviewer", "Look")]);
    await openRuns(terminal, "● reviewer");
    await terminal.press("s");
    await terminal.enter("Fix the docs");
    await terminal.waitFor("Sent to reviewer");
    reply.stream.end("Fine.");
    await until(() => pi.requests.at(-1).prompts[1] === "Fix the docs");
    await terminal.press("x");
    await terminal.waitFor("Stop reviewer?");
    await terminal.press("Enter");
    await until(() => pi.requests.at(-1).results[0]?.includes("the user stopped it"));
  });

  test("stops what /roles run has started", async (t) => {
    const { terminal } = await open(t, { Look: [openReply()] }, []);
    await terminal.waitFor("That is all.");
    await terminal.enter("/roles run reviewer Look");
    await openRuns(terminal, "Started reviewer");
    await terminal.press("x", "Enter");
    await terminal.waitFor("the user stopped it");
  });

  test("shows a diff, names a conflict, and applies the branch once that is gone", async (t) => {
    const { pi, terminal } = await open(t, { Fix: [write("a.txt", "new\n")] }, [delegate("fixer", "Fix")]);
    await openRuns(terminal, "That is all.");
    await terminal.press("d");
    await terminal.waitFor(/-old\n \+new/);
    pi.write({ "a.txt": "mine\n" });
    await terminal.press("a", "Enter");
    await terminal.waitFor("conflict in a.txt");
    pi.write({ "a.txt": "old\n" });
    await terminal.press("a", "Enter");
    await terminal.waitFor("fixer done, applied");
    assert.equal(pi.read("a.txt"), "new\n");
  });

  test("keeps a subagent's question until it is closed, so that no key answers it by mistake", async (t) => {
    const asking = { ...write("b.txt", "text"), ...openReply() };
    const { pi, terminal } = await open(t, { Ask: [asking] }, [delegate("asker", "Ask")]);
    await openRuns(terminal, "● asker");
    asking.stream.end();
    await terminal.waitFor("A question is waiting for you");
    await terminal.press("Enter");
    await terminal.waitFor("esc back");
    await terminal.press("Escape");
    await terminal.waitFor("esc close");
    await terminal.press("Escape");
    await terminal.waitFor(/\? asker +waiting for you[\s\S]*Allow once/);
    assert.equal(existsSync(`${pi.cwd}/b.txt`), false);
  });
});

describe("a result", needsTmux, () => {
  test("is Markdown, a few lines until it is expanded, and cannot drive the terminal", async (t) => {
    const answer = `**Bold**\x1b[2J\x1b]0;title\x07 words\n\n${numbered("Point", 15)}`;
    const { terminal } = await open(t, { Fix: [write("a.txt", "new\n"), answer] }, [delegate("fixer", "Fix")]);
    const screen = await terminal.waitFor("That is all.");
    assert.match(screen, /✓ fixer done, not applied · test\/first · 2 turns · 22 tokens · \d+s\n Bold words\n/);
    assert.match(screen, /Point 4\.\n … 11 more lines.*\n Changed: a\.txt\n Branch: pi-roles\/fixer-/);
    await terminal.press("C-o");
    await terminal.waitFor("Point 15.");
  });

  test("that is a failure shows its cause", async (t) => {
    const { terminal } = await open(t, { Look: [{ status: 400, error: "no such thing" }] }, [
      delegate("reviewer", "Look"),
    ]);
    assert.match(await terminal.waitFor("That is all."), /failed[\s\S]*no such thing/);
  });

  test("from the background looks the same, and steering and stopping read as such", currentOnly, async (t) => {
    const reply = openReply();
    const { terminal } = await open(t, { Look: [reply], Wait: [openReply()] }, [
      inBackground(["reviewer", "one", "Look"], ["reviewer", "two", "Wait"]),
      call("delegate", { handle: "two", task: "Hurry" }),
      call("delegate", { handle: "two", stop: true }),
    ]);
    assert.match(
      await terminal.waitFor("That is all."),
      /\n steer two Hurry\n[\s\S]*\n stop two\n ■ reviewer \(two\) stopped/,
    );
    reply.stream.end("**Fine.**");
    await terminal.waitFor(/✓ reviewer \(one\) done · test\/first.*\n Fine\./);
  });

  test("in a conversation that has only its summary is still shown", async (t) => {
    const pi = await startPi(t);
    await pi.ask(null, { replies: [delegate("reviewer", "Look"), "The whole answer."] });
    const folder = `${pi.agentDir}/sessions`;
    const path = `${folder}/${readdirSync(folder, { recursive: true }).find((name) => name.endsWith(".jsonl"))}`;
    const older = (key, value) => (key === "details" && value.runs ? { summary: "In short." } : value);
    const lines = pi.read(path).trim().split("\n");
    pi.write({ [path]: lines.map((line) => `${JSON.stringify(JSON.parse(line, older))}\n`).join("") });
    const terminal = await openTerminal(pi, { args: ["--continue"] });
    await terminal.waitFor(/delegate reviewer Look\n In short\./);
    await terminal.press("C-o");
    await terminal.waitFor("The whole answer.");
  });
});

describe("the gate", needsTmux, () => {
  const gated = delegate("fixer", "Fix", { gate: "operator" });

  test("scrolls a long report and its diff above the choices, and accepting applies it", async (t) => {
    const { pi, terminal } = await open(t, { Fix: [write("a.txt", numbered("Line", 300)), numbered("Point", 80)] }, [
      gated,
    ]);
    await terminal.waitFor(/Review the answer of fixer[\s\S]*Point 1\.[\s\S]*→ Accept/);
    await terminal.press("End");
    await terminal.waitFor(/Review the answer of fixer[\s\S]*\+- Line 300\.[\s\S]*→ Accept/);
    await terminal.press("Enter");
    await terminal.waitFor("That is all.");
    assert.equal(pi.read("a.txt"), numbered("Line", 300));
  });

  test("sends a remark back, and rejects by the keys of any dialog", async (t) => {
    const { pi, terminal } = await open(t, { Fix: [write("a.txt", "new\n"), "First try.", "Second try."] }, [gated]);
    await terminal.waitFor(/First try\.[\s\S]*→ Accept/);
    await terminal.press("Right", "Enter");
    await terminal.waitFor("What should change?");
    await terminal.enter("Be bolder");
    await terminal.waitFor(/Second try\.[\s\S]*→ Accept/);
    await terminal.press("Down", "Down", "Enter");
    await terminal.waitFor("fixer rejected");
    assert.equal(pi.read("a.txt"), "old\n");
  });

  test("is not accepted by the Enter of a user who was typing, whose text is kept", async (t) => {
    const reply = openReply();
    const { pi, terminal } = await open(t, { Fix: [write("a.txt", "new\n"), reply] }, [gated]);
    await terminal.waitFor("● fixer");
    await terminal.type("Half a thought");
    await terminal.waitFor("Half a thought");
    reply.stream.end("Fixed.");
    await terminal.waitFor("Review the answer");
    await terminal.press("Enter", "Escape");
    await terminal.waitFor(/Unreviewed[\s\S]*That is all\.[\s\S]*Half a thought/);
    assert.equal(pi.read("a.txt"), "old\n");
  });
});

const hasScript = spawnSync("script", ["--version"], { encoding: "utf8" }).stdout?.includes("util-linux");

test("pi-roles run shows progress on a terminal and erases it, while stdout gets only the answer", {
  skip: !hasScript && "needs util-linux's script",
}, async (t) => {
  const pi = await startPi(t);
  const reply = openReply();
  pi.replies.push(reply);
  const command = `"${process.execPath}" "${ROOT}/bin/pi-roles.js" run reviewer Look >answer.txt`;
  const terminal = spawn("script", ["-qfc", command, "/dev/null"], {
    cwd: pi.cwd,
    env: { ...pi.env, PI_ROLES_PI: CLI, TERM: "xterm" },
  });
  pi.beforeEnd(() => terminal.kill());
  let screen = "";
  terminal.stdout.setEncoding("utf8").on("data", (chunk) => {
    screen += chunk;
  });
  await until(() => /● reviewer +working · Look +1 turn/.test(screen));
  reply.stream.end("Fine.");
  await once(terminal, "close");
  assert.equal(pi.read("answer.txt"), "Fine.\n");
  assert.ok(!screen.slice(screen.lastIndexOf("\r")).includes("reviewer"));
});
