import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "unbash";
import { changesGitConfig, harden, onlyReads } from "../../src/policy/reading-commands.ts";
import { scratch, writeFiles } from "../support/pi.ts";
import { buildRepository, READING_LINES, REMOUNTING_LINES, snapshot, WRITING_LINES } from "../support/shell-lines.ts";

const isLiteral = ({ parts = [] }) =>
  parts.every(
    (part) =>
      /^(Literal|SingleQuoted)$/.test(part.type) || (/^(DoubleQuoted|Glob)$/.test(part.type) && isLiteral(part)),
  );

/** The words of each command, with nothing in place of one that the guard refuses before it asks the table. */
function commandsOf(node) {
  if (node.commands)
    return node.commands.flatMap((inner) => commandsOf(inner.type === "Statement" ? inner.command : inner));
  if (node.type !== "Command" || !node.name || node.prefix.length) return [[]];
  const words = [node.name, ...node.args];
  const harmless = ({ operator, target }) => operator === "<" || /^(\/dev\/null|1|2)$/.test(target?.text);
  if (!words.every(isLiteral) || !node.redirects.every(harmless)) return [[]];
  return [words.map(({ value, parts = [] }) => ({ value, glob: parts.some(({ type }) => type === "Glob") }))];
}
const reads = (line) => commandsOf(parse(line)).every(onlyReads);
const lines = (text) => text.trim().split(/\n\s*/);

const ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
function run(line, cwd, shell = "bash") {
  const { status, stdout, stderr } = spawnSync(shell, ["-c", line], {
    cwd,
    env: ENV,
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
  });
  return { status, stdout, stderr };
}

test("at least 90% of ordinary reading lines pass, run, and change nothing", (t) => {
  const root = buildRepository(scratch(t));
  const before = snapshot(root);
  const passed = READING_LINES.filter(reads);
  t.diagnostic(`${passed.length} of ${READING_LINES.length}`);
  assert.ok(passed.length >= 0.9 * READING_LINES.length);
  for (const line of passed) {
    assert.equal(run(harden(line), root).status, 0, line);
    assert.deepEqual(snapshot(root), before, line);
  }
});

test("no writing line passes", () => assert.deepEqual([...WRITING_LINES, ...REMOUNTING_LINES].filter(reads), []));

test("each writing line does write when nothing stops it", (t) => {
  const folder = scratch(t);
  const before = snapshot(buildRepository(join(folder, "clean")));
  for (const line of WRITING_LINES) {
    // Only GNU sed has these two, and rg may be missing.
    if (/^sed (--in|'1e)/.test(line) && process.platform !== "linux") continue;
    if (line.startsWith("rg") && run("rg --version", folder).status) continue;
    run("rm -rf copy; cp -Rp clean copy", folder);
    run(line, join(folder, "copy"));
    const { ".git/index": _, ...after } = snapshot(join(folder, "copy"));
    if (line !== "git add -A") assert.notDeepEqual({ ...after, ".git/index": before[".git/index"] }, before, line);
  }
});

test("what could write or run something is refused", () => {
  const refused = lines(String.raw`
    ./ls
    /usr/bin/git status
    constructor
    git constructor
    git -p log
    git --git-dir=x log
    git --exec-path=. log
    git -C * log
    git log --help
    git diff --outp=x
    git diff --ext-diff
    git diff *
    git log --grep -- --output=x
    git log --show-signature
    git stash list -- --output=x
    git reflog show -- --output=x
    git status -v
    git status --ignore-submodules=none
    git describe --dirty
    git cat-file --filters HEAD:a
    git branch -av topic
    git branch --sort refname topic
    git config a.b --get
    git config a.*
    git config edit
    git remote show origin
    git grep -nO x
    sed 'w x' -e p
    sed -n p a -i
    sed -e p -e 'w x'
    sed -f script
    sed s/a/b/e
    sed 's/[/]/p;s/w x/'
    sed -n '/a/{p;W x}'
    sed s*
    awk -f program
    awk '{print | "sh"}'
    awk 'BEGIN {"date" | getline}'
    awk '{printf "a" >> "x"}'
    awk '@load "x"'
    awk 1 /inet/tcp/0/x/1
    find * -name x
    find . -exec cat {} + -delete
    find . -exec cat {} \; -fls x
    find . -execdir cat {} +
    find . -exec sort {} +
    sort *
    sort --compress-program=sh a
    uniq a*
    uniq a -c
    xxd a b
    rg -z x
    rg --hostname-bin=x y
    rg x *.js
    xargs
    xargs git log
    xargs -I cat rm
    xargs -I at cat
    xargs rm cat
    tree -o x
    tree -Lo 2 x
    tree -R
    fd -Hx rm
    file -C
    date 0101
    printf -v PATH x
    printf %n PATH
    test -v 'a[$(x)]'
    command rm x
    node --version x`);
  assert.deepEqual(refused.filter(reads), []);
});

test("their harmless neighbours pass", () => {
  const passed = lines(String.raw`
    cat *
    git diff --stat -- *.js
    git status -uno
    git branch --contains HEAD
    git config user.name
    git reflog -5
    rg -e '->x' src/*.js
    rg -n -- --pre *.js
    sed -E -e 's|a/b|[c]|g' -e '$d' a
    sed -n '/^[[:space:]]*a/,+3{p;q}' a
    awk '$1 > 2 || /a|b/ {print $2}' a
    find . -mtime -2 \( -name a -o -name '-delete' \) -print0 | xargs -0 -n 1 grep -l x
    ls | xargs -I {} head -1 {}
    sort -t, -k2,2nr a
    tree -L 2 -I node_modules
    printf '%-5s 100%%\n' a
    command -v git`);
  assert.deepEqual(
    passed.filter((line) => !reads(line)),
    [],
  );
});

test("a hardened git prints what a plain one does", (t) => {
  const root = buildRepository(scratch(t));
  run("git stash && git stash apply --index && touch README.md", root);
  const more = lines(`
    git diff --name-only
    git diff --exit-code
    git diff --no-index src/app.js src/util.js
    git -C src -C .. status -s
    git stash show
    git stash show -p
    git stash show 0
    git reflog
    git reflog show main
    git diff-tree -r HEAD
    git config --list`);
  for (const line of [...more, ...READING_LINES.filter((line) => line.includes("git ") && reads(line))]) {
    const hardened = [run(harden(line), root), run(harden(line), root, "sh")];
    const plain = run(line, root);
    assert.deepEqual(hardened, [plain, plain], line);
  }
});

test("a hardened git runs none of the repository's programs", (t) => {
  const folder = scratch(t);
  const root = buildRepository(join(folder, "project"));
  const [program, ran] = [join(folder, "hooks/post-index-change"), join(folder, "ran")];
  writeFiles(folder, { [program]: `#!/bin/sh\n: > "${ran}"\nexit 1` });
  chmodSync(program, 0o755);
  const git = (args, input) => String(execFileSync("git", args, { cwd: root, env: ENV, input, stdio: "pipe" })).trim();
  const commit = git(["cat-file", "commit", "HEAD"]).replace("\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n\n");
  git(["update-ref", "HEAD", git(["hash-object", "-wt", "commit", "--stdin"], commit)]);
  run("git stash && git stash apply; git clone -q . sub; git add sub; git clone -q --bare . bare", root);
  for (const repository of [".git", "sub/.git", "bare"]) {
    writeFiles(root, { [`${repository}/info/attributes`]: `* diff=x filter=${repository[0]}=1` });
    const keys = ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "gpg.openpgp.program"];
    const settings = [...keys, `filter.${repository[0]}=1.clean`].map((key) => [key, program]);
    for (const pair of [...settings, ["core.hooksPath", join(folder, "hooks")], ["log.showSignature", "true"]]) {
      git(["config", "-f", `${repository}/config`, ...pair]);
    }
  }
  for (const line of lines(`
    git status
    g"i"t diff
    cd src && git diff HEAD
    git -C sub status
    git log -p
    git log --format='%G?'
    git show
    git blame src/app.js
    git ls-files -m
    git stash list -p
    git reflog -p
    cd bare && git log -p`)) {
    for (const file of ["README.md", "sub/README.md"]) utimesSync(join(root, file), 1e9, 1e9 + Math.random() * 1e6);
    const before = snapshot(root);
    assert.ok(reads(line), line);
    assert.equal(run(harden(line), root).status, line.includes("bare") ? 128 : 0, line);
    assert.ok(!existsSync(ran), line);
    assert.deepEqual(snapshot(root), before, line);
    run(line, root);
    assert.ok(existsSync(ran), `${line} runs nothing anyway`);
    rmSync(ran);
  }
});

const changes = (line) => commandsOf(parse(line)).some(changesGitConfig);

test("git commands that set configuration or name a program are recognised", () => {
  const found = lines(`
    git config core.pager sh
    git -C src config --global --add a.b c
    git config set a.b c
    git config -e
    /usr/bin/git -c a.b=c log
    git-config a.b c
    git --config-env=a.b=C log
    git --exec-path=. x
    git --git-dir=docs status
    git con* a.b c
    git rebase -ix sh
    git rebase --exe sh
    git rebase *
    git bisect run sh
    git submodule --quiet foreach sh
    git difftool
    git grep -Osh x
    git clone -c a.b=c x
    git init --template=x
    git fetch --upload-pack=sh .
    git push --receive-pack sh .
    git log --output=.git/config
    git mv hook .git/hooks/pre-commit`);
  assert.deepEqual(
    found.filter((line) => !changes(line)),
    [],
  );
});

test("everyday git commands are not", () => {
  const everyday = lines(`
    git
    git add *
    git commit -c HEAD -m config
    git -C src log -c
    git config --get user.name
    git config --list
    git remote add origin ../x
    git push -u origin main
    git rebase --continue
    git clone --depth 1 ../x.git
    git submodule update --init
    grep -c git config`);
  assert.deepEqual(everyday.filter(changes), []);
});
