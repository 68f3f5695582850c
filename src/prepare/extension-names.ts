// The names that an extension goes by in a role's `extensions`.
import { basename, dirname } from "node:path";

/** What an `extensions` selector may call the extension at `path`, which came from the package `source` if any. */
export function namesOfExtension(path: string, source = path): string[] {
  const file = basename(path).replace(/^builtin:|\.[cm]?[jt]s$/g, "");
  const folder = basename(dirname(path).replace(/[/\\](src|dist|bundle)$/, ""));
  const from = source.replace(/^(npm|git):|(?<=\w)@[^/]*$|\.git$/g, "");
  return [path, file === "index" ? folder : file, from, basename(from)];
}
