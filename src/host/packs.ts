// Packs: Pi packages that offer folders of roles with `"pi": {"roles": […]}` in their manifest, and need no code.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { AgentSession, PackageManager } from "@mariozechner/pi-coding-agent";
import { attempt, RoleError } from "../util/errors.ts";
import { isBelow } from "../util/paths.ts";
import { isRecord, parseJson, readText } from "../util/text.ts";

export interface Pack {
  folder: string;
  /** Whether the project's settings installed it. */
  fromProject: boolean;
}

export function findPacks({ resourceLoader }: AgentSession, cwd: string): Pack[] {
  // Pi's own manager has found npm's folder already, which can take a process.
  const manager: PackageManager | undefined = Reflect.get(resourceLoader, "packageManager");
  const byFlag: string[] = Reflect.get(resourceLoader, "additionalExtensionPaths") ?? [];
  const packages = [
    ...(manager?.listConfiguredPackages() ?? []),
    ...byFlag.map((path) => ({ installedPath: resolve(cwd, path), scope: "user" })),
  ];
  return packages.flatMap(({ installedPath, scope }) =>
    installedPath ? foldersOf(installedPath).map((folder) => ({ folder, fromProject: scope === "project" })) : [],
  );
}

function foldersOf(root: string): string[] {
  const path = join(root, "package.json");
  const manifest = existsSync(path) ? attempt(() => parseJson(readText(path), path)) : {};
  const written = manifest instanceof RoleError || !isRecord(manifest.pi) ? [] : [manifest.pi.roles ?? []].flat();
  return written.map((folder) => resolve(root, String(folder))).filter((folder) => isBelow(root, folder));
}
