// The git commands that only read, once `harden` has switched off what the repository's configuration would run.
import { type Arguments, type Check, type KnownOptions, only, type ShellWord } from "./shell-words.ts";

/** Beside `-C folder`, the only options that may come before the subcommand. */
export const GLOBAL_FLAGS = ["--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs"];

// Left out on purpose: --output, --ext-diff, --textconv, --submodule, --ignore-submodules, --remerge-diff,
// --show-signature, --alternate-refs and --help.
const HISTORY: KnownOptions = {
  flags: "0123456789abBcCEFgiMmpPrRstuUwWz",
  valued: "nGLS",
  long: `cached staged merge-base no-index stat shortstat numstat dirstat summary compact-summary name-only name-status \
raw patch no-patch patch-with-stat unified function-context word-diff color-words color no-color color-moved check \
exit-code quiet relative find-renames find-copies no-renames diff-filter= ignore-all-space ignore-space-change \
ignore-space-at-eol ignore-blank-lines ignore-cr-at-eol minimal patience histogram binary text full-index no-prefix \
no-ext-diff no-textconv oneline graph decorate no-decorate pretty format date= abbrev abbrev-commit all branches tags \
remotes not follow reverse first-parent merges no-merges max-count= skip= since= until= after= before= author= \
committer= grep= all-match invert-grep regexp-ignore-case extended-regexp pickaxe-regex pickaxe-all left-right \
left-only right-only cherry cherry-pick cherry-mark ancestry-path full-history topo-order date-order parents count \
no-walk no-commit-id root source simplify-by-decoration`,
};
const REFS = "contains no-contains merged no-merged points-at= sort= format= color no-color ignore-case";

const has = ({ options }: Arguments, ...names: string[]) => options.some(({ name }) => names.includes(name));
/** `git branch x` and `git tag x` make one, unless an option says that x selects. */
const lists = (read: Arguments) =>
  !read.operands.length || has(read, "l", "list", "contains", "no-contains", "merged", "no-merged");

/** For a command with verbs of its own. `alone` judges it when no verb is given. */
const verbs =
  (table: Record<string, Check>, alone: Check = () => false): Check =>
  (words) => {
    const verb = words[0]?.value ?? "";
    return Object.hasOwn(table, verb) ? (table[verb]?.(words.slice(1)) ?? false) : alone(words);
  };
const noOperands = ({ operands }: Arguments) => !operands.length;

const CONFIG: KnownOptions = {
  flags: "lz",
  valued: "f",
  long: "file= get get-all get-regexp list all local global system worktree show-origin show-scope name-only null bool int",
  // `git config a.b --get` sets a.b to "--get".
  optionsFirst: true,
};

export const readsConfig: Check = verbs(
  { get: only(CONFIG), list: only(CONFIG) },
  only(CONFIG, (read) => {
    const [key, value] = read.operands;
    const oneKey = key !== undefined && !key.glob && key.value.includes(".") && !value;
    return oneKey || has(read, "get", "get-all", "get-regexp", "l", "list");
  }),
);

const history = only(HISTORY);
/** `git stash` and `git reflog` drop a `--` before they hand their words on, so it protects nothing. */
const handedOn: Check = (words) => !words.some(({ value }) => value === "--") && history(words);

const subcommand = verbs({
  diff: history,
  "diff-tree": history,
  log: history,
  show: history,
  "rev-list": history,
  stash: verbs({ list: handedOn, show: handedOn }),
  reflog: verbs({ show: handedOn }, only(HISTORY, noOperands)),
  config: readsConfig,
  // The letters after `z` spell -uno and -uall. With -v it would show a diff, through textconv.
  status: only({ flags: "bszunoal", long: "short branch porcelain long untracked-files ignored show-stash" }),
  blame: only({ flags: "bcCefilMnpstw", valued: "L", long: "porcelain line-porcelain date= show-email abbrev root" }),
  shortlog: only({ flags: "0123456789cens", long: "summary numbered email all no-merges since= until= author=" }),
  grep: only({
    flags: "0123456789acEFGhHiIlLnoPpqvwWz",
    valued: "ABCefm",
    long: `cached untracked line-number ignore-case word-regexp invert-match count files-with-matches name-only \
extended-regexp fixed-strings perl-regexp heading break full-name color no-color and or not context= max-depth=`,
  }),
  branch: only({ flags: "airv", long: `list all remotes verbose show-current ${REFS}` }, lists),
  tag: only({ flags: "0123456789iln", long: `list ${REFS}` }, lists),
  remote: verbs({ "get-url": only({ long: "push all" }) }, only({ flags: "v", long: "verbose" }, noOperands)),
  worktree: verbs({ list: only({ flags: "v", long: "porcelain" }) }),
  "symbolic-ref": only({ flags: "q", long: "short quiet" }, ({ operands: [name, target] }) => !name?.glob && !target),
  "for-each-ref": only({ long: `count= ${REFS}` }),
  "show-ref": only({ flags: "dqs", long: "heads branches tags head verify hash quiet" }),
  "rev-parse": only({
    flags: "q",
    long: `abbrev-ref short verify quiet symbolic-full-name show-toplevel show-prefix show-cdup git-dir git-common-dir \
absolute-git-dir is-inside-work-tree is-shallow-repository`,
  }),
  "merge-base": only({ flags: "a", long: "all is-ancestor fork-point octopus" }),
  "ls-files": only({
    flags: "cdimostuvz",
    long: "cached deleted modified others ignored stage unmerged directory exclude-standard full-name error-unmatch eol",
  }),
  "ls-tree": only({ flags: "dlrtz", long: "name-only long full-name full-tree abbrev" }),
  "cat-file": only({ flags: "epst", long: "batch batch-check" }),
  "check-ignore": only({ flags: "nqv", long: "verbose no-index" }),
  "count-objects": only({ flags: "vH" }),
  "name-rev": only({ long: "name-only tags" }),
  describe: only({ long: "tags all always long abbrev contains exact-match match=" }),
  cherry: only({ flags: "v" }),
  version: only({}),
  "--version": only({}),
});

/** `words` are those after `git`. */
export function gitOnlyReads(words: readonly ShellWord[]): boolean {
  let at = 0;
  while (true) {
    const value = words[at]?.value ?? "";
    if (GLOBAL_FLAGS.includes(value)) at += 1;
    else if (value === "-C" && !words[at + 1]?.glob) at += 2;
    else return subcommand(words.slice(at));
  }
}
