// Confines a line on macOS, with a profile for `sandbox-exec`. It has not been run on a Mac; the probe has the last word.
import { basename, dirname, join } from "node:path";
import { quote } from "../shell-words.ts";
import {
  type Backend,
  type Confinement,
  PROTECTED_NAMES,
  resolved,
  type Setup,
  writableFolders,
} from "./confinement.ts";
import { linkedRepository } from "./protect.ts";

// No rule allows IP: a Mac has one loopback, which the user's own servers are on. Nor is there one for the services
// that would act for a line outside the sandbox, such as Launch Services, Apple Events and the keychain.
const BASE = `(version 1)
(deny default)
(allow file-read* process-exec process-fork sysctl-read user-preference-read ipc-posix-sem)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.PowerManagement.control"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-ioctl (literal "/dev/null") (literal "/dev/dtracehelper"))
(allow system-socket (socket-domain AF_UNIX))`;

/** `.git` gives `\.[gG][iI][tT]`, since a Mac's disk ignores case. */
const anyCase = (name: string) =>
  name.replace(/\w/g, (letter) => `[${letter}${letter.toUpperCase()}]`).replace(".", "\\.");

const ancestors = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...ancestors(dirname(path))];

/** The profile, in which the last rule that matches wins. Paths are passed beside it, so none can be read as a rule. */
export function seatbeltProfile(confinement: Confinement, { folder, temporary }: Pick<Setup, "folder" | "temporary">) {
  const paths: string[] = [];
  const rule = (action: string, filter: string, targets: readonly string[]) =>
    [...new Set(targets)].map((path) => `(${action} (${filter} (param "P${paths.push(path) - 1}")))`);
  const writable = writableFolders(confinement);
  const named = writable.filter((path) => path.split("/").some((name) => PROTECTED_NAMES.includes(name)));
  // Both a link and what it leads to.
  const denied = [...confinement.readOnly, ...confinement.readOnly.flatMap(linkedRepository), folder].flatMap(
    (path) => [...resolved(dirname(path)).map((parent) => join(parent, basename(path))), ...resolved(path)],
  );
  const rules = [
    BASE,
    ...rule("allow file-write*", "subpath", writable),
    `(deny file-write* (regex #"/(${PROTECTED_NAMES.map(anyCase).join("|")})(/|$)"))`,
    ...rule("allow file-write*", "subpath", named),
    ...rule("deny file-write*", "subpath", denied),
    // Renaming a parent would carry a protected path out of its rule.
    ...rule("deny file-write-unlink", "literal", denied.flatMap(ancestors)),
    ...rule("allow file-write* network-bind network-inbound network-outbound", "subpath", [temporary]),
  ];
  return { profile: rules.join("\n"), paths };
}

export const seatbelt = (setup: Setup): Backend => ({
  confine(line, confinement) {
    const { profile, paths } = seatbeltProfile(confinement, setup);
    const words = [
      ...[setup.program, "-p", profile, ...paths.map((path, index) => `-DP${index}=${path}`), "--"],
      ...["/usr/bin/env", ...["TMPDIR", "TMP", "TEMP"].map((name) => `${name}=${setup.temporary}`)],
      ...[setup.shell, "-c", line],
    ];
    return { command: `exec ${words.map(quote).join(" ")}`, done() {} };
  },
});
