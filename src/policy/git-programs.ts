// The git commands that set configuration or hooks, or name a program to run: the ways from `bash(git *)` to a shell.
import { GLOBAL_FLAGS, readsConfig } from "./git-reading.ts";
import { mayBecomeOption, type ShellWord } from "./shell-words.ts";

/** Any other, such as `-c`, `--exec-path=` or `--git-dir`, chooses the configuration or the programs. */
const HARMLESS_GLOBALS = [
  ...GLOBAL_FLAGS,
  "-p",
  "--paginate",
  "--no-replace-objects",
  "--version",
  "-v",
  "--help",
  "-h",
];

const RUNS_PROGRAMS =
  /^(difftool|mergetool|filter-branch|filter-repo|for-each-repo|merge-index|hook|instaweb|daemon|send-email|shell|web--browse|remote-.+|credential.*|.+--helper)$/;

const VERBS = new Map([
  ["bisect", ["run", "visualize", "view"]],
  ["submodule", ["foreach"]],
  ["maintenance", ["register", "start"]],
]);

/** Options that name a program or configuration, or a file to write, which could be `.git/config`. */
const OPTIONS = new Map<string, { letters?: string; long: string[] }>(
  Object.entries({
    rebase: { letters: "x", long: ["exec"] },
    grep: { letters: "O", long: ["open-files-in-pager"] },
    clone: { letters: "cu", long: ["config", "upload-pack", "template", "separate-git-dir"] },
    init: { long: ["template", "separate-git-dir"] },
    "init-db": { long: ["template", "separate-git-dir"] },
    fetch: { long: ["upload-pack"] },
    pull: { long: ["upload-pack"] },
    "fetch-pack": { long: ["upload-pack", "exec"] },
    "ls-remote": { long: ["upload-pack", "exec"] },
    push: { long: ["receive-pack", "exec"] },
    "send-pack": { long: ["receive-pack", "exec"] },
    archive: { letters: "o", long: ["exec", "output"] },
    apply: { long: ["unsafe-paths"] },
    "checkout-index": { long: ["prefix"] },
  }),
);

/** These write to a path that they are given, in `.git` too. */
const WRITES_PATHS = ["mv", "merge-file", "interpret-trailers", "mailinfo", "mailsplit", "clone", "worktree", "bundle"];

/** Whether one simple command is a git that changes what git runs. Recording a remote or an upstream does not count. */
export function changesGitConfig([name, ...words]: readonly ShellWord[]): boolean {
  const [, dashed] = /(?:^|[/\\])git(?:-([\w-]+))?(?:\.exe)?$/.exec(name?.value ?? "") ?? [null, null];
  if (dashed === null) return false;
  if (dashed) return subcommandChanges(dashed, words);
  for (let at = 0; at < words.length; at++) {
    const { value, glob } = words[at] as ShellWord;
    if (glob || (value === "-C" && words[++at]?.glob)) return true;
    if (!value.startsWith("-")) return subcommandChanges(value, words.slice(at + 1));
    if (value !== "-C" && !HARMLESS_GLOBALS.includes(value)) return true;
  }
  return false;
}

function subcommandChanges(subcommand: string, words: readonly ShellWord[]): boolean {
  if (subcommand === "config") return !readsConfig(words);
  if (RUNS_PROGRAMS.test(subcommand)) return true;
  const verbs = VERBS.get(subcommand);
  const options = OPTIONS.get(subcommand);
  return words.some((word) => {
    const { value } = word;
    if (/^(--output(=|$)|ext::)/.test(value)) return true;
    if (WRITES_PATHS.includes(subcommand) && /(^|\/)\.git(\/|$|config$)/i.test(value)) return true;
    if (verbs) return word.glob || verbs.includes(value);
    if (!options) return false;
    // Git takes any unambiguous beginning of a long option, and letters in a bundle.
    const [, long, letters = ""] = /^--([^=]+)|^-(\w+)/.exec(value) ?? [];
    if (long) return word.glob || options.long.some((name) => name.startsWith(long));
    return mayBecomeOption(word) || [...letters].some((letter) => options.letters?.includes(letter));
  });
}
