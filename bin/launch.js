// How to start the user's Pi on each platform, so that every argument arrives as the text that it is.
import { existsSync } from "node:fs";
import { win32 } from "node:path";

/** The arguments for `spawn`, or nothing if Windows has no such program. */
export function launch(pi, args, { platform, env, execPath } = process, exists = existsSync) {
  if (/\.[cm]?js$/.test(pi)) return [execPath, [pi, ...args], {}];
  if (platform !== "win32") return [pi, args, {}];
  const program = findOnWindows(pi, env, exists);
  if (!program) return undefined;
  if (!/\.(cmd|bat)$/i.test(program)) return [program, args, {}];
  // npm installs `pi.cmd`, which only cmd.exe can run. It expands a variable once, so a `%` or `&` in a path stays text.
  const variables = Object.fromEntries([program, ...args].map((word, index) => [`PI_ROLES_WORD_${index}`, word]));
  const line = Object.keys(variables).map((name) => `"%${name}%"`);
  return [
    env.ComSpec ?? "cmd.exe",
    ["/d", "/v:off", "/s", "/c", `"${line.join(" ")}"`],
    { env: { ...env, ...variables }, windowsVerbatimArguments: true },
  ];
}

/** Unlike cmd.exe, this does not look in the working folder, which may be a stranger's repository. */
function findOnWindows(name, env, exists) {
  const folders = /[/\\]/.test(name) ? [""] : (env.PATH ?? "").replaceAll('"', "").split(";").filter(Boolean);
  // The `pi` without an ending that npm puts beside `pi.cmd` is a script for Git Bash.
  const endings = /\.(com|exe|bat|cmd)$/i.test(name) ? [""] : [".com", ".exe", ".bat", ".cmd"];
  return folders
    .flatMap((folder) => endings.map((ending) => win32.join(folder, name + ending)))
    .find((path) => exists(path));
}
