// Picks the Host for the Pi that is running. Every version answers to the older package name.
import { join } from "node:path";
import { type ExtensionContext, getAgentDir, VERSION } from "@mariozechner/pi-coding-agent";
import { findProjects } from "../catalog/project.ts";
import { readSettingsFile } from "../catalog/settings.ts";
import { attempt } from "../util/errors.ts";
import { current } from "./current.ts";
import type { Host } from "./host.ts";
import { legacy } from "./legacy.ts";

const OLDEST = "1.4.0";

const rankOf = (version: string): number =>
  version.split(".", 2).reduce((rank, number) => rank * 1000 + Number(number), 0);

/** The host, or else one sentence that says why there is none. */
export function runningHost(): Host | string {
  if (VERSION.startsWith("0.73.")) return legacy;
  if (rankOf(VERSION) >= rankOf(OLDEST)) return current;
  return `pi-roles needs Pi ${OLDEST} or later (or 0.73.1), and this is ${VERSION}.`;
}

/** Whether a conversation would start or resume in a role, as far as that can be told without a Host. */
export function wantsRole(flag: unknown, { cwd, sessionManager }: ExtensionContext): boolean {
  if (flag !== undefined) return flag !== "off";
  const isRecorded = sessionManager
    .getBranch()
    .some((entry) => entry.type === "custom" && entry.customType === "pi-roles:role");
  const folders = [getAgentDir(), ...findProjects(cwd).folders.map((folder) => join(folder, ".pi"))];
  return isRecorded || attempt(() => folders.some((folder) => readSettingsFile(folder).defaultRole)) !== false;
}
