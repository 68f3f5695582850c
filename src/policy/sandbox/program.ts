// Finds the operating system's sandbox program. It runs unconfined, so one that a project or a role supplies is no use.
import { accessSync, constants, existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { isInside } from "../../util/paths.ts";
import { type Confinement, resolved } from "./confinement.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";
/** These are no part of a project, even when Pi is started in `/`. */
const SYSTEM_FOLDERS = ["/usr/bin", "/bin", "/usr/local/bin"];

type Reach = Pick<Confinement, "root" | "cwd" | "writable">;

/** Its real path. */
export function findProgram(reach: Reach): string | undefined {
  if (process.platform === "darwin") return existsSync(SANDBOX_EXEC) ? SANDBOX_EXEC : undefined;
  if (process.platform !== "linux") return undefined;
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && isExecutable(join(folder, "bwrap")) && !isControlled(folder, reach))
    .flatMap((folder) => resolved(join(folder, "bwrap")))
    .find((program) => !isControlled(dirname(program), reach));
}

export function isControlled(folder: string, { root, cwd, writable }: Reach): boolean {
  const project = SYSTEM_FOLDERS.includes(folder) ? [] : [root, cwd];
  return folder.split("/").includes("node_modules") || [...project, ...writable].some((top) => isInside(top, folder));
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
