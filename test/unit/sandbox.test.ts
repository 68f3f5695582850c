import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Sandbox } from "../../src/policy/sandbox/index.ts";
import { seatbelt, seatbeltProfile } from "../../src/policy/sandbox/seatbelt.ts";
import { quote } from "../../src/policy/shell-words.ts";
import { scratch, writeFiles } from "../support/pi.ts";
import { buildRepository, READING_LINES, REMOUNTING_LINES, snapshot, WRITING_LINES } from "../support/shell-lines.ts";

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const skip =
  !(process.platform === "linux" && new Sandbox().works()) &&
  "bubblewrap is missing or does not work here; see docs/sandbox.md";

/** A project, and a way to run lines in it as Pi's bash tool does. */
function setUp(t, { uid, writable = [], readOnly = [], files, shell = "/bin/bash" } = {}) {
  const sandbox = new Sandbox(() => shell);
  t.after(() => sandbox.dispose());
  const outer = scratch(t);
  const root = join(outer, "it's a project");
  if (files) writeFiles(root, files);
  else buildRepository(root);
  const own = (folder) => uid && execFileSync("chown", ["-R", `${uid}:${uid}`, folder]);
  own(outer);
  const inRoot = (paths) => paths.map((path) => join(root, path));
  const confinement = { cwd: root, root, writable: inRoot(writable), readOnly: inRoot(readOnly) };
  const start = (line, by = sandbox) => {
    const { command, done } = by.confine(line, confinement);
    own(dirname(by.temporaryFolder));
    const env = { PATH: process.env.PATH, HOME: outer };
    const stdio = ["ignore", "pipe", "pipe"];
    const child = spawn(shell, ["-c", command], { cwd: root, uid, gid: uid, env, detached: true, stdio });
    const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]).then(
      ([[status], out, errors]) => {
        done();
        return { status, output: out + errors };
      },
    );
    return { child, ended };
  };
  const run = (line) => start(line).ended;
  const succeeds = async (line) => {
    const { status, output } = await run(line);
    assert.equal(status, 0, `${line}\n${output}`);
    return output;
  };
  return { sandbox, outer, root, confinement, start, run, succeeds };
}

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 500, `still not true: ${condition}`);
    await sleep(10);
  }
}

const node = (script) => `node -e ${quote(script)}`;

const USERS = isRoot ? { root: undefined, "an ordinary user": NOBODY } : { "an ordinary user": undefined };
for (const [user, uid] of Object.entries(USERS)) {
  describe(`bubblewrap, as ${user}`, { skip }, () => {
    test("every reading line runs, and so does the project's test suite", async (t) => {
      const { succeeds } = setUp(t, { uid });
      for (const line of READING_LINES) await succeeds(line);
      assert.match(await succeeds("npm test"), /pass 1/);
    });

    test("no writing line changes a byte", async (t) => {
      const { run, outer } = setUp(t, { uid });
      const before = snapshot(outer);
      for (const line of [...WRITING_LINES, ...REMOUNTING_LINES, "touch ~/x ../x"]) {
        await run(line);
        assert.deepEqual(snapshot(outer), before, line);
      }
    });

    test("a line has no capabilities, and the kernel's settings are read-only", async (t) => {
      const { succeeds } = setUp(t, { uid, files: { a: "" } });
      assert.match(await succeeds("cat /proc/self/status"), /CapEff:\s+0+\n/);
      await succeeds("test ! -w /proc/sys/kernel/core_pattern");
    });

    test("a server outside is not reached, on loopback or any Unix socket", async (t) => {
      const { run, root, outer } = setUp(t, { uid, writable: ["docs"] });
      const paths = [join(scratch(t), "s"), join(root, "s"), join(root, "docs/s"), join(outer, "s"), `\0${outer}`];
      let connections = 0;
      for (const address of [{ host: "127.0.0.1", port: 0 }, ...paths.map((path) => ({ path }))]) {
        const server = createServer((socket) => socket.end(String(++connections)));
        t.after(() => server.close());
        await once(server.listen(address), "listening");
        if (address.path?.startsWith("/")) chmodSync(address.path, 0o777);
        const target = JSON.stringify(address.path ? address : { ...address, port: server.address().port });
        const { output } = await run(
          `NODE_OPTIONS= ${node(`net.connect(${target}).on("data", () => process.exit())`)}`,
        );
        assert.match(output, address.path ? /connect EPERM/ : /ECONNREFUSED/);
      }
      assert.equal(connections, 0);
    });

    test("a line reaches its own servers, and its child processes", async (t) => {
      const { succeeds } = setUp(t, { uid, files: { a: "" } });
      const serve = (address) =>
        node(`const s = net.createServer((c) => c.end("hi")).listen(${address}, () =>
          net.connect(s.address().port ?? s.address()).on("data", (d) => { console.log(String(d)); s.close(); }))`);
      assert.equal(await succeeds(serve("0")), "hi\n");
      assert.equal(await succeeds(serve('"/tmp/own.sock"')), "hi\n");
      assert.equal(await succeeds(node('console.log(child_process.execSync("echo hi").length + "")')), "3\n");
    });

    test("killing the process group ends the whole tree", async (t) => {
      const { start, sandbox } = setUp(t, { uid, files: { a: "" } });
      const mark = `1000.${process.pid}`;
      const alive = () =>
        readdirSync("/proc").filter((pid) => {
          try {
            return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(mark);
          } catch {
            return false;
          }
        });
      const { child, ended } = start(`setsid sh -c 'touch /tmp/up; sleep ${mark}' & sleep ${mark}`);
      await until(() => existsSync(join(sandbox.temporaryFolder, "up")));
      assert.ok(alive().length > 2);
      process.kill(-child.pid, "SIGKILL");
      await ended;
      await until(() => !alive().length);
    });

    test("protected paths cannot be changed, made or moved away, and nothing is left behind", async (t) => {
      const files = {
        "a/b/secret": "x",
        "lib/.git/config": "x",
        "web/app/.pi/agents/x.md": "x",
        ".git": "gitdir: repo",
        "repo/config": "x",
      };
      const readOnly = [".git", ".pi", "a/b/secret", "c/d/secret"];
      const { run, succeeds, root } = setUp(t, { uid, files, writable: ["."], readOnly });
      const before = snapshot(root);
      for (const line of [
        "mkdir -p .pi/agents",
        "rm -rf .pi && touch .pi",
        "mv .pi other",
        "echo y > .git",
        "echo y > repo/config",
        "mv a other",
        "mv a/b a/other",
        "ln a/b/secret link",
        "mkdir -p c/d/secret",
        "echo y > lib/.git/config",
        "mv lib other",
        "echo y > web/app/.pi/agents/x.md",
      ]) {
        assert.notEqual((await run(line)).status, 0, line);
        assert.deepEqual(snapshot(root), before, line);
      }
      await succeeds("touch new a/b/new lib/new");
      assert.ok(existsSync(join(root, "a/b/new")));
    });
  });
}

describe("bubblewrap", { skip }, () => {
  test("/tmp lasts between lines, is private, and goes with the sandbox", async (t) => {
    const { succeeds, sandbox, outer } = setUp(t, { files: { a: "" } });
    const path = `/tmp/${basename(outer)}.txt`;
    await succeeds(`echo hi > ${path}; mkdir -p /tmp/closed/x; chmod 0 /tmp/closed`);
    assert.equal(await succeeds(`cat ${path} "$TMPDIR/${basename(path)}"`), "hi\nhi\n");
    assert.ok(!existsSync(path));
    const folder = dirname(sandbox.temporaryFolder);
    sandbox.dispose();
    assert.ok(!existsSync(folder));
  });

  test("a file in the real /tmp can be read by name, and is never overwritten", async (t) => {
    const { succeeds, outer } = setUp(t, { files: { a: "" } });
    const path = `/tmp/pi-bash-${basename(outer)}.log`;
    writeFiles("/", { [path]: "full output" });
    t.after(() => rmSync(path));
    assert.equal(await succeeds(`cat ${path}`), "full output");
    await succeeds(`echo mine > ${path}`);
    assert.equal(await succeeds(`cat ${path}`), "mine\n");
    assert.equal(readFileSync(path, "utf8"), "full output");
  });

  test("a project that is /tmp itself stays in view", (t) => {
    const { sandbox, root } = setUp(t, { files: { a: "seen" } });
    const line = `cat ${quote(join(root, "a"))} && touch "$TMPDIR/x" && test ! -w /tmp`;
    const { command } = sandbox.confine(line, { cwd: "/tmp", root: "/tmp", writable: [], readOnly: [] });
    assert.equal(String(execFileSync("/bin/bash", ["-c", command])), "seen");
  });

  test("only the writable folders can be written, also before they exist", async (t) => {
    const { run, succeeds, root } = setUp(t, { writable: ["docs", "out/site", "unused"] });
    await succeeds("touch docs/a out/site/a");
    assert.notEqual((await run("touch src/a || touch out/a")).status, 0);
    assert.deepEqual(
      ["docs/a", "out/site/a", "unused"].map((path) => existsSync(join(root, path))),
      [true, true, false],
    );
  });

  test("a writable folder that is a link opens nothing", async (t) => {
    const { run, root } = setUp(t, { writable: ["out"] });
    symlinkSync("src", join(root, "out"));
    assert.match((await run("touch out/a")).output, /Read-only/);
  });

  test("a protected path that is a link can be neither replaced nor written through", async (t) => {
    const { run, succeeds, root } = setUp(t, { writable: ["."], readOnly: [".pi"] });
    symlinkSync("docs", join(root, ".pi"));
    assert.notEqual((await run("rm .pi || touch .pi/a || touch docs/a")).status, 0);
    await succeeds("touch src/a README.md");
  });

  test("a missing protected path stays closed while another conversation's line ends", async (t) => {
    const { start, sandbox, root } = setUp(t, { files: { a: "" }, writable: ["."], readOnly: [".pi"] });
    const other = new Sandbox();
    t.after(() => other.dispose());
    const first = start("true", other);
    const second = start("touch /tmp/up; until [ -e /tmp/go ]; do sleep 0.01; done; mkdir -p .pi/agents");
    await until(() => existsSync(join(sandbox.temporaryFolder, "up")));
    await first.ended;
    writeFiles(sandbox.temporaryFolder, { go: "" });
    assert.match((await second.ended).output, /Read-only/);
    assert.deepEqual(readdirSync(root), ["a"]);
  });

  test("a placeholder that a crash left is cleared, and the user's empty folder is kept", async (t) => {
    const { succeeds, root } = setUp(t, { files: { a: "" }, writable: ["."], readOnly: [".pi", "empty"] });
    mkdirSync(join(root, ".pi/.pi-roles-made-99999999-x"), { recursive: true });
    mkdirSync(join(root, "empty"));
    await succeeds("true");
    assert.deepEqual(Object.keys(snapshot(root)), [".", "a", "empty"]);
  });

  test("tsx, which listens on a socket of its own, runs", async (t) => {
    const { succeeds } = setUp(t, { files: { "a.ts": "const a: string = 'typed'; console.log(a);" } });
    assert.equal(await succeeds(`node ${quote(fileURLToPath(import.meta.resolve("tsx/cli")))} a.ts`), "typed\n");
  });

  test("datagram pairs and terminal input are refused", async (t) => {
    const { succeeds } = setUp(t, { files: { a: "" } });
    const errno = (call) => succeeds(`perl -MSocket -e '$c = "x"; ${call}; print $! + 0'`);
    assert.equal(await errno("socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0)"), "1");
    assert.equal(await errno("ioctl(STDIN, 0x5412, $c)"), "1");
  });

  test("a line keeps its text and its exit status, under sh too", async (t) => {
    const { run } = setUp(t, { files: { a: "" }, shell: "/bin/sh" });
    assert.deepEqual(await run(`printf %s 'a\\b' "it's" # note\nexit 7`), { status: 7, output: "a\\bit's" });
  });

  test("a failure that the sandbox caused is explained, and no other", async (t) => {
    const { run, sandbox } = setUp(t, { files: { a: "" } });
    assert.match(sandbox.explain((await run("touch b")).output), /write only/);
    assert.match(sandbox.explain("connect ENETUNREACH"), /no network/);
    assert.equal(sandbox.explain((await run("cat missing")).output), undefined);
  });
});

describe("the probe", { skip: process.platform !== "linux" }, () => {
  function withBwrap(t, script) {
    const folder = scratch(t);
    writeFiles(folder, { bwrap: `#!/bin/sh\n${script}` });
    chmodSync(join(folder, "bwrap"), 0o755);
    const { PATH } = process.env;
    process.env.PATH = folder;
    t.after(() => Object.assign(process.env, { PATH }));
    return folder;
  }

  for (const [kind, script] of Object.entries({
    fails: "exit 1",
    "runs nothing": "exit 0",
    "confines nothing":
      'until [ "$1" = -- ]; do [ "$1" = --bind ] && export TMPDIR="$2"; shift; done; shift; exec "$@"',
  })) {
    test(`a bwrap that ${kind} is no sandbox`, (t) => {
      withBwrap(t, script);
      const sandbox = new Sandbox();
      assert.equal(sandbox.works(), false);
      assert.throws(() => sandbox.confine("ls", { cwd: "/", root: "/", writable: [], readOnly: [] }), /no working/);
    });
  }

  test("a bwrap in the project or a writable folder is never run", (t) => {
    const folder = withBwrap(t, ': > "$0.ran"');
    const other = scratch(t);
    assert.equal(new Sandbox().works({ cwd: folder, root: folder, writable: [], readOnly: [] }), false);
    assert.equal(new Sandbox().works({ cwd: other, root: other, writable: [folder], readOnly: [] }), false);
    assert.deepEqual(readdirSync(folder), ["bwrap"]);
  });
});

describe("the macOS profile", () => {
  const setup = { folder: "/ours", temporary: "/ours/tmp" };

  test("it denies by default, and a protected path after the folder around it", () => {
    const confinement = { cwd: "/p", root: "/p", writable: ["/p"], readOnly: ["/p/a/secret"] };
    const { profile, paths } = seatbeltProfile(confinement, setup);
    const rules = profile.replace(/\(param "P(\d+)"\)/g, (_, index) => paths[index]).split("\n");
    assert.deepEqual(rules.slice(0, 2), ["(version 1)", "(deny default)"]);
    assert.deepEqual(rules.slice(rules.indexOf("(allow file-write* (subpath /p))") + 1), [
      '(deny file-write* (regex #"/(\\.[gG][iI][tT]|\\.[pP][iI])(/|$)"))',
      "(deny file-write* (subpath /p/a/secret))",
      "(deny file-write* (subpath /ours))",
      "(deny file-write-unlink (literal /p/a))",
      "(deny file-write-unlink (literal /p))",
      "(deny file-write-unlink (literal /))",
      "(allow file-write* network-bind network-inbound network-outbound (subpath /ours/tmp))",
    ]);
    assert.equal(rules.filter((rule) => rule.includes("network")).length, 1);
  });

  test("awkward paths and lines reach sandbox-exec as they are, and never the profile", (t) => {
    const folder = scratch(t);
    writeFiles(folder, { show: '#!/bin/sh\nprintf "%s\\0" "$@"' });
    chmodSync(join(folder, "show"), 0o755);
    const root = `/p "))(allow default) \\ it's $HOME`;
    const line = `echo 'a\\b' "$(date)"\nls`;
    const backend = seatbelt({ ...setup, program: join(folder, "show"), shell: "/bin/zsh" });
    const { command } = backend.confine(line, { cwd: root, root, writable: [root], readOnly: [] });
    const words = String(execFileSync("/bin/sh", ["-c", command])).split("\0");
    assert.doesNotMatch(words[1], /allow default/);
    assert.equal(words[2], `-DP0=${root}`);
    assert.deepEqual(words.slice(-4), ["/bin/zsh", "-c", line, ""]);
  });
});
