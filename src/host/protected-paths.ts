// Finds the files that decide what roles may do here, wherever links and configuration have put them.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import { ROLE_CACHE } from "../catalog/role-cache.ts";
import { PACKAGE_ROOT } from "../util/package.ts";
import { isBelow, realPath, resolveFrom } from "../util/paths.ts";

/** What Pi or we read in the agent folder or a `.pi`. Any of them may be a link into a repository of dotfiles. */
const READ_BY_PI = ["", "settings.json", "trust.json", "mcp.json", "models.json", "extensions", "role-notes"];
/** Git's keys whose value is more configuration, or a program. */
const NAMES_A_FILE =
  /^include.*\.path$|\.(hookspath|fsmonitor|external|textconv|command|driver|clean|smudge|process|pager|program|helper)$/;

export function findProtectedPaths({ workspace, folders }: Catalog, extensions: readonly { path: string }[]): string[] {
  const { agentDir, projects, root, cwd } = workspace;
  const homes = [agentDir, join(root, ".pi"), ...projects.map((project) => join(project.root, ".pi"))];
  // An extension's other files lie beside it. Where that is the whole project, only its entry can be told from the rest.
  const code = [...extensions.map(({ path }) => path).filter(isAbsolute), join(PACKAGE_ROOT, "package.json")].map(
    (file) => (isBelow(dirname(file), realPath(root)) ? file : dirname(file)),
  );
  const paths = [
    ...homes.flatMap((home) => READ_BY_PI.map((name) => join(home, name))),
    ...folders,
    join(agentDir, ROLE_CACHE),
    ...[root, cwd].map((folder) => join(folder, ".agents", "agents")),
    ...code,
    ...gitPaths(cwd),
  ];
  return [...new Set(paths.flatMap((path) => [path, leadsTo(path)]))];
}

function leadsTo(path: string): string {
  try {
    return realPath(path);
  } catch {
    return path;
  }
}

function gitPaths(cwd: string): string[] {
  const git = (...args: string[]) => spawnSync("git", args, { cwd, encoding: "utf8", timeout: 2000 }).stdout ?? "";
  const [own, common, top = cwd] = git("rev-parse", "--git-dir", "--git-common-dir", "--show-toplevel")
    .split("\n")
    .filter(Boolean);
  // Each entry is "file:PATH", then "KEY\nVALUE".
  const entries = Array.from(
    git("config", "--list", "--show-origin", "-z").matchAll(/file:([^\0]*)\0([^\n\0]*)\n?([^\0]*)/g),
  );
  const configured = entries.flatMap(([, origin = "", key = "", value = ""]) => {
    const file = resolveFrom(top, origin);
    if (!NAMES_A_FILE.test(key)) return file;
    if (key.startsWith("include")) return [file, resolveFrom(dirname(file), value)];
    if (key.endsWith("hookspath")) return [file, resolveFrom(top, value)];
    const words = value.split(/[\s"'!]+/).filter((word) => /\w[./]|\/\w/.test(word));
    return [file, ...words.map((word) => resolveFrom(top, word)).filter((path) => existsSync(path))];
  });
  return [
    ...[own, common].flatMap((folder) => (folder ? resolveFrom(cwd, folder) : [])),
    join(homedir(), ".gitconfig"),
    join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git"),
    ...configured,
  ];
}
