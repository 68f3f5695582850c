// Names that become file names, and file names that become names.
import { basename, dirname } from "node:path";
import { RoleError } from "./errors.ts";
import { oneLine } from "./text.ts";

export function checkName(name: string, kind: string): string {
  if (/^[\p{L}\p{N}_][\p{L}\p{N}\p{M}_. -]{0,63}$/u.test(name) && !/[. ]$/.test(name)) return name;
  throw new RoleError(
    "NOT_ALLOWED",
    `"${oneLine(name, 80)}" cannot name a ${kind}. Use up to 64 letters, digits, "-" and "_".`,
  );
}

/** What an `extensions` selector may call the extension at `path`, which came from the package `source` if any. */
export function namesOfExtension(path: string, source = path): string[] {
  const file = basename(path).replace(/^builtin:|\.[cm]?[jt]s$/g, "");
  const folder = basename(dirname(path).replace(/[/\\](src|dist|bundle)$/, ""));
  const from = source.replace(/^(npm|git):|(?<=\w)@[^/]*$|\.git$/g, "");
  return [path, file === "index" ? folder : file, from, basename(from)];
}
