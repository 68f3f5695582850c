// The commands that only read, which stand in for the sandbox on a machine that has none.
// Every row is an allow-list: an option that is not in it, or is abbreviated, is refused.
import { gitOnlyReads } from "./git-reading.ts";
import { awkOnlyPrints, sedOnlyPrints } from "./reading-scripts.ts";
import { type Check, mayBecomeOption, only, readArguments, type ShellWord } from "./shell-words.ts";

export { harden } from "./git-harden.ts";
export { changesGitConfig } from "./git-programs.ts";
export type { ShellWord };

/** No argument makes one of these write or run anything, so `xargs` and `find -exec` may run them too. */
const ALWAYS_READ = new Set(
  `basename cat cksum cmp column comm cut df diff dirname du echo egrep expand false fgrep fold grep head hexdump id jq
  ls md5sum nl nproc od paste printenv ps pwd readlink realpath rev seq sha1sum sha256sum sha512sum shasum sleep stat
  tac tail tr true uname wc which whoami`.split(/\s+/),
);
const alwaysReads = (name: ShellWord | undefined) => name !== undefined && ALWAYS_READ.has(name.value);

const FIND_FLAG =
  /^(-([HLPEao]|and|or|not|depth|xdev|mount|follow|empty|readable|writable|executable|print0?|ls|prune|quit|true|false)|[()!,])$/;
const FIND_VALUED =
  /^-(i?(l?name|path|wholename|regex)|regextype|x?type|m(ax|in)depth|size|[acm](time|min)|newer(mt)?|perm|user|group|links|printf)$/;

const find: Check = (words) => {
  if (words.some(mayBecomeOption)) return false;
  for (let at = 0; at < words.length; at++) {
    const value = words[at]?.value ?? "";
    if (FIND_VALUED.test(value)) at++;
    else if (value === "-exec") {
      if (!alwaysReads(words[at + 1])) return false;
      // The earliest word at which any find could stop, so that what follows is judged as find's own.
      at = words.findIndex((word, index) => index > at && /^[;+]$/.test(word.value));
      if (at < 0 || (words[at]?.value === "+" && words[at - 1]?.value !== "{}")) return false;
    } else if (value.startsWith("-") && !FIND_FLAG.test(value)) return false;
  }
  return true;
};

const xargs: Check = (words) => {
  const name = words.findIndex(alwaysReads);
  const read = readArguments(words.slice(0, name + 1), { flags: "0rt", valued: "nLPId", long: "null no-run-if-empty" });
  // In `xargs -I cat rm`, "cat" is a value. With `-I at cat`, some versions put the input into the command's name.
  return (
    read?.operands.length === 1 &&
    read.operands[0] === words[name] &&
    read.options.every(({ name, value = "" }) => name !== "I" || /[{%@_]/.test(value))
  );
};

const sed = only(
  { flags: "nErsuz", valued: "e", long: "quiet silent regexp-extended expression=", optionsFirst: true },
  ({ options, operands: [first] }) => {
    const scripts = options.filter(({ name }) => name === "e" || name === "expression");
    if (scripts.length) return scripts.every(({ value = "" }) => sedOnlyPrints(value));
    return first !== undefined && !first.glob && sedOnlyPrints(first.value);
  },
);

const awk = only(
  { valued: "Fv", optionsFirst: true },
  // To gawk, a file under /inet is a network connection.
  ({ operands: [program, ...files] }) =>
    program !== undefined &&
    !program.glob &&
    awkOnlyPrints(program.value) &&
    !files.some(({ value }) => value.startsWith("/inet")),
);

const rg = only({
  flags: "0abcFHhIiLlNnoPpqSsUuVvwx.",
  valued: "ABCdEefgjMmrTt",
  long: `after-context= before-context= context= regexp= file= glob= iglob= type= type-not= type-add= max-count= max-depth= \
max-columns= max-filesize= replace= sort= sortr= color= encoding= files files-with-matches files-without-match count \
count-matches hidden no-ignore no-ignore-vcs follow ignore-case smart-case case-sensitive fixed-strings word-regexp \
line-regexp invert-match only-matching line-number no-line-number with-filename no-filename heading no-heading column \
multiline multiline-dotall pcre2 json stats vimgrep trim text null quiet no-messages passthru pretty type-list version`,
});

/** Their second operand is a file to write. */
const oneOperand = ({ operands }: { operands: ShellWord[] }) => operands.length < 2 && !operands[0]?.glob;

/** For commands that do not bundle options in the usual way: each word with a dash must fit `option` whole. */
const eachOption =
  (option: RegExp): Check =>
  (words) =>
    words.every((word) => !mayBecomeOption(word) && (!word.value.startsWith("-") || option.test(word.value)));

// The shell's own `test -v 'a[$(x)]'` runs x, and `printf -v` and `%n` set a variable such as PATH.
const test = eachOption(/^-([abcdefghknoprsuwxzLS]|eq|ne|[lg][te]|[no]t|ef|\d+)$/);
const printf: Check = ([format]) =>
  format !== undefined && !format.glob && !/^-|%(?![-+ #\d.]*[sdfxbq])/.test(format.value.replaceAll("%%", ""));

const version: Check = ([word, ...more]) => word?.value === "--version" && !more.length;
const bare: Check = (words) => !words.length;
const anything: Check = () => true;

const COMMANDS = new Map<string, Check>(
  Object.entries({
    git: gitOnlyReads,
    rg,
    find,
    xargs,
    sed,
    awk,
    test,
    "[": test,
    printf,
    cd: anything,
    type: anything,
    command: ([option]) => option?.value === "-v",
    env: bare,
    hostname: bare,
    node: version,
    python: version,
    python3: version,
    sort: only({
      flags: "bcCdfghiMmnRrsuVz",
      valued: "kt",
      long: "key= field-separator= numeric-sort human-numeric-sort version-sort reverse unique ignore-case stable",
    }),
    uniq: only({ flags: "cdiu", valued: "fsw", long: "count repeated unique", optionsFirst: true }, oneOperand),
    xxd: only({ flags: "p", valued: "cgls", optionsFirst: true }, oneOperand),
    file: only({ flags: "bhiIkL", long: "brief mime mime-type mime-encoding" }),
    // An operand without `+` sets the clock.
    date: only({ flags: "uR", long: "utc iso-8601" }, ({ operands }) =>
      operands.every(({ value }) => value[0] === "+"),
    ),
    tree: eachOption(/^-([adfFhiIlLnpPrstugCDJ\d]+|-(dirsfirst|gitignore|noreport|prune|du|filelimit|charset(=.*)?))$/),
    fd: only({
      flags: "0aFgHiILpsu",
      valued: "deESt",
      long: "hidden no-ignore glob full-path absolute-path type= extension= exclude= max-depth= color=",
    }),
  } satisfies Record<string, Check>),
);

/** Whether one simple command only reads, provided that its line is run as `harden` gives it. */
export function onlyReads([name, ...words]: readonly ShellWord[]): boolean {
  return name !== undefined && (alwaysReads(name) || (COMMANDS.get(name.value)?.(words) ?? false));
}
