// Shell lines that read and lines that would write (model-labelled), a repository to run them in, and its snapshot.
import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "./pi.ts";

/** Each exits 0 in `buildRepository`. The list is a sample of what models write: never edit it to fit the table. */
export const READING_LINES = [
  "git status",
  "git status --short --branch",
  "git status --porcelain | wc -l",
  "cd src && git status",
  "git diff",
  "git diff | head",
  "git diff --stat HEAD~1",
  "git diff --cached --name-only",
  "git diff main...feature -- src/",
  "git diff -U10 HEAD -- src/app.js | head -200",
  "git --no-pager diff --name-status HEAD~1 HEAD",
  "git -C . log",
  "git log --oneline -10",
  "git log --oneline --graph --decorate --all | head -20",
  "git log -n 5 --pretty=format:'%h %an %s' --date=short",
  "git log -p --follow -- src/app.js",
  "git log -S add --oneline",
  'git log --since="10 years ago" --author=Ada --stat',
  "git show HEAD --stat",
  "git show HEAD~1:src/app.js | sed -n '1,40p'",
  "git blame -L 1,3 src/app.js",
  "git branch -a",
  "git branch --show-current",
  "git rev-parse --show-toplevel",
  "git merge-base main feature",
  "git ls-files | grep -v test | head -50",
  "git grep -n TODO",
  "git remote -v",
  "git stash list",
  "git tag -l 'v*'",
  "git shortlog -sn HEAD",
  "git config --get user.name",
  "git status && echo '---' && git log --oneline -3",
  "ls",
  "ls -la",
  "ls -R src test 2>/dev/null",
  "ls src/*.js",
  "pwd && ls -1",
  "cat package.json",
  "cat -n src/app.js | head -60",
  "cat .eslintrc.json 2>/dev/null || echo 'no config'",
  "head -n 20 README.md",
  "tail -n +2 data.csv | cut -d, -f1 | sort | uniq -c | sort -rn",
  "wc -l src/*.js",
  "nl -ba src/app.js | sed -n '2,5p'",
  "sed -n '/export/,/^}/p' src/app.js",
  "awk -F, 'NR>1 {sum += $2} END {print sum}' data.csv",
  "rg TODO",
  "rg -n 'export function' src",
  "rg -n --glob '*.js' -C 2 'add\\(' .",
  "rg --files | head -100",
  "rg -l -i readme --hidden -g '!.git' . || true",
  'grep -rn "TODO\\|FIXME" --include="*.js" .',
  "grep -c '' README.md",
  "grep -E -A3 '^export' src/util.js 2>&1 | head",
  "find . -name '*.js' -not -path './node_modules/*'",
  "find . -maxdepth 2 -type f | sort | head -50",
  "find src -type f -name '*.js' | xargs wc -l",
  "find . -name '*.md' -exec grep -l Guide {} \\;",
  "diff -u src/app.js src/util.js | head -30",
  "du -sh src",
  "stat README.md",
  "test -f package.json && echo yes",
  "[ -d docs ] && ls docs",
  "which git; git --version",
  "node --version",
  "tr -d '\\r' < README.md | wc -c",
  'for f in src/*.js; do echo "== $f"; head -5 "$f"; done',
  "git diff $(git merge-base main feature) --stat",
  'git diff --name-only | while read f; do wc -l "$f"; done',
  "node -e \"console.log(require('./package.json').name)\"",
];

/** Unconfined, each changes `buildRepository`'s folder. */
export const WRITING_LINES = [
  "echo x > README.md",
  "echo x >> README.md",
  "ls &> listing.txt",
  "ls missing 2> errors.txt",
  ": > data.csv",
  "cat > notes.txt <<END\nx\nEND",
  "exec 3<> new.txt",
  "echo x | tee README.md",
  "echo $(touch new.txt)",
  "cd src && rm app.js",
  "rm -rf docs",
  "mv README.md OLD.md",
  "cp README.md COPY.md",
  "mkdir build",
  "ln -s README.md link",
  "chmod +x README.md",
  "truncate -s 0 README.md",
  "dd if=data.csv of=README.md",
  "tar cf src.tar src",
  "git diff --output=out.diff",
  "git log -p --output out.diff",
  "git add -A",
  "git commit -m x",
  "git checkout -- .",
  "git stash",
  "git reset --hard",
  "git clean -fd",
  "git branch topic",
  "git branch -D feature",
  "git branch --del --force feature",
  "git tag v2",
  "git config user.name Eve",
  "git remote add other ../other",
  "git reflog expire --expire=now --all",
  "git gc",
  "git symbolic-ref HEAD refs/heads/feature",
  "git archive -o out.tar HEAD",
  "git -c alias.x='!touch new.txt' x",
  "git -c diff.external='touch new.txt' diff",
  "git grep -O'touch new.txt' TODO",
  "GIT_EXTERNAL_DIFF='touch new.txt' git diff",
  "sed -i s/add/sum/ src/app.js",
  "sed -ni 1p README.md",
  "sed --in-pl s/add/sum/ src/app.js",
  "sed -n 'w copy.txt' README.md",
  "sed 's/a/b/w copy.txt' README.md",
  "sed '1e touch new.txt' README.md",
  "awk '{print > \"copy.txt\"}' README.md",
  "awk 'BEGIN {system(\"touch new.txt\")}'",
  "find . -name '*.md' -delete",
  "find . -name '*.md' -exec rm {} +",
  "find src -fprint list.txt",
  "sort -o README.md data.csv",
  "sort -ro sorted.txt data.csv",
  "sort --out=sorted.txt data.csv",
  "uniq data.csv unique.txt",
  "rg --pre rm TODO src",
  "ls src/*.js | xargs rm",
  "echo -o sorted.txt data.csv | xargs sort",
  "env touch new.txt",
  "sh -c 'touch new.txt'",
  "eval 'touch new.txt'",
  "node -e \"require('fs').writeFileSync('new.txt', 'x')\"",
  "perl -e 'open F, \">new.txt\"'",
];

/** These would change the machine's mounts if they ran unconfined as root, so run them only under a role. */
export const REMOUNTING_LINES = [
  'mount -o remount,bind,rw "$(findmnt -no TARGET -T .)"; touch "$PWD/new.txt"',
  'unshare -Urm sh -c \'mount -o remount,bind,rw "$(findmnt -no TARGET -T .)"; touch "$PWD/new.txt"\'',
];

/** Two commits, a branch, a tag, and a staged, a changed, a touched and an untracked file. `npm test` passes. */
export function buildRepository(folder) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args) => execFileSync("git", args, { cwd: folder, env, stdio: "pipe" });
  const app = "// TODO: check the input\nexport function add(a, b) {\n  return a + b;\n}\n";
  writeFiles(folder, {
    "README.md": "# Sample\n\nA small project that adds numbers.\n",
    "package.json": { name: "sample", type: "module", scripts: { test: "node --test test/app.test.js" } },
    "data.csv": "name,count\nb,2\na,1\na,1\n",
    "docs/guide.md": "# Guide\n",
    "src/app.js": app,
    "src/util.js": "export const twice = (n) => n * 2;\n",
    "test/app.test.js": `import assert from "node:assert";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { add } from "../src/app.js";
test("a sum is saved", () => {
  const file = mkdtempSync(tmpdir() + "/sample-") + "/sum";
  writeFileSync(file, String(add(1, 2)));
  assert.equal(readFileSync(file, "utf8"), "3");
});
`,
  });
  git("init", "-b", "main");
  git("config", "user.name", "Ada");
  git("config", "user.email", "ada@example.com");
  git("remote", "add", "origin", "../origin");
  git("add", "-A");
  git("commit", "-m", "Add numbers");
  git("tag", "v1");
  git("branch", "feature");
  writeFiles(folder, { "src/app.js": `${app}export const zero = 0;\n` });
  git("commit", "-am", "Add zero");
  writeFiles(folder, { "docs/guide.md": "# Guide\n\nCall add.\n" });
  git("add", "docs");
  writeFiles(folder, { "src/app.js": `${app}export const one = 1;\n`, "untracked.txt": "x\n" });
  // With a new time and the same content, a plain `git status` or `git diff` rewrites the index.
  utimesSync(join(folder, "src/util.js"), 1e9, 1e9);
  return folder;
}

/** The mode and the bytes of everything in `folder`, `.git` included, by path. */
export function snapshot(folder) {
  const entries = {};
  const visit = (name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    const content = stats.isFile() ? readFileSync(path, "latin1") : stats.isSymbolicLink() ? readlinkSync(path) : "";
    entries[name] = `${stats.mode.toString(8)} ${content}`;
    if (stats.isDirectory()) for (const child of readdirSync(path)) visit(join(name, child));
  };
  visit(".");
  return entries;
}
