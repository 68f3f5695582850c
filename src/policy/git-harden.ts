// Makes the git commands of a reading line write nothing, and run no program that the repository names.
// It is a shell function, because only the shell knows which repository `cd lib && git -C vendor status` ends up in.
import { GLOBAL_FLAGS } from "./git-reading.ts";

const SETTINGS = {
  "core.hooksPath": "/dev/null",
  "core.splitIndex": "false",
  "diff.submodule": "short",
  "gpg.program": "/dev/null",
  "gpg.ssh.program": "/dev/null",
  "gpg.x509.program": "/dev/null",
  "log.diffMerges": "separate",
  "log.showSignature": "false",
  // A bare repository can be committed inside another, and so brings its configuration with a clone.
  "safe.bareRepository": "explicit",
  "status.submoduleSummary": "false",
  "submodule.recurse": "false",
};

const NO_DRIVERS = "--no-ext-diff --no-textconv";
// To look inside a submodule, git runs itself there, with filters that we have not seen.
const NO_SUBMODULES = "--ignore-submodules=dirty";

// - Filters and hooks have names of the repository's choosing, so they are listed first, then switched off one by one.
// - `git diff` refreshes the index even with --no-optional-locks, so it gets a copy.
// - `--config-env` is as new as GIT_CONFIG_COUNT, so a git that would ignore the settings refuses to run.
const GIT = `unalias git 2>/dev/null
git() (
  while :; do
    case $1 in
      -C) case $2 in /*) cd -P "$2" ;; *) cd -P "./$2" ;; esac || exit; shift 2 ;;
      --literal-pathspecs) export GIT_LITERAL_PATHSPECS=1; shift ;;
      ${GLOBAL_FLAGS.join("|")}) shift ;;
      *) break ;;
    esac
  done
  unset GIT_CONFIG
  export GIT_CONFIG_COUNT="\${GIT_CONFIG_COUNT:-0}" GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL= PI_ROLES_OFF=false
  setting() {
    export "GIT_CONFIG_KEY_$GIT_CONFIG_COUNT=$1" "GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT=$2"
    GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))
  }
  verb=$1; shift
  case $verb in config) exec git --no-pager config "$@" ;; esac
  ${Object.entries(SETTINGS)
    .map(([key, value]) => `setting ${key} ${value}`)
    .join("; ")}
  while IFS= read -r key; do
    case $key in filter.*) setting "$key" "" ;; hook.*) setting "\${key%.*}.enabled" false ;; esac
  done <<END || exit
$(command git --no-pager config --name-only --list 2>/dev/null)
END
  case $verb in
    diff)
      copy=$(mktemp -d) || exit
      trap 'command rm -rf "$copy"' EXIT
      index=$(command git rev-parse --git-path index 2>/dev/null)
      if [ -f "$index" ]; then command cp -p "$index" "$copy/index" || exit; fi
      export GIT_INDEX_FILE="$copy/index"
      set -- ${NO_DRIVERS} ${NO_SUBMODULES} "$@" ;;
    status) set -- ${NO_SUBMODULES} "$@" ;;
    log|show|blame|diff-tree) set -- ${NO_DRIVERS} "$@" ;;
    reflog) [ "$1" != show ] || shift; set -- show ${NO_DRIVERS} "$@" ;;
    stash)
      action=$1; shift
      # Any option at all turns the default of \`stash show\` from a summary into a patch.
      case "$action $*" in "show -"*|"show "*" -"*|list*) ;; *) set -- --stat "$@" ;; esac
      set -- "$action" ${NO_DRIVERS} "$@" ;;
  esac
  command git --no-pager --no-optional-locks --config-env=core.fsmonitor=PI_ROLES_OFF "$verb" "$@"
)`;

/** The line to run in place of `line`, all of whose commands `onlyReads` has passed. */
export function harden(line: string): string {
  // `g"i"t` and `g\it` are git too.
  return /git/.test(line.replace(/["'$\\\n]/g, "")) ? `${GIT}\n${line}` : line;
}
