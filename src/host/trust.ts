// How far each project is trusted. Pi's own answer is about the working folder, and is "yes" wherever it saw nothing
// to ask about when it started: in a folder that holds only roles, and in one that a checkout has filled since.
import { dirname, join } from "node:path";
import { findProjects, type Trust, type Workspace } from "../catalog/project.ts";
import { readSettingsFile } from "../catalog/settings.ts";
import { readSharedFile } from "../catalog/shared-file.ts";
import { realPath } from "../util/paths.ts";
import type { Flags, Host } from "./host.ts";

export interface PisAnswer {
  cwd: string;
  agentDir: string;
  trusted: boolean;
}

/** By working folder: whether Pi had anything to ask about. Pi keeps its answer for the process, so we do too. */
const wasAsked = new Map<string, boolean>();

export function judgeProjects(
  host: Host,
  flags: Flags,
  { cwd, agentDir, trusted }: PisAnswer,
): Pick<Workspace, "root" | "trust" | "projects"> {
  if (!wasAsked.has(cwd)) wasAsked.set(cwd, host.asksAbout(cwd));
  const verdict = (yes: boolean): Trust => (yes ? "trusted" : "untrusted");
  const trustOf = (folder: string): Trust => {
    if (flags.projectTrustOverride !== undefined) return verdict(flags.projectTrustOverride);
    if (folder === cwd && wasAsked.get(cwd)) return verdict(trusted);
    const saved = savedDecision(agentDir, folder);
    if (saved !== undefined) return verdict(saved);
    if (folder === cwd && !trusted) return "untrusted";
    const policy = readSettingsFile(agentDir).defaultProjectTrust;
    if (policy === "always" || policy === "never") return verdict(policy === "always");
    return host.asksAbout(folder) ? "untrusted" : "limited";
  };
  const { root, folders } = findProjects(cwd);
  const projects = folders.map((folder) => ({ root: folder, trust: trustOf(folder) }));
  return { root, trust: projects.find((project) => project.root === root)?.trust ?? trustOf(root), projects };
}

/** Whether Pi's "yes" for the working folder still stands for all that is in it now. */
export const trustsWorkingFolder = (host: Host, { cwd, projects }: Workspace): boolean =>
  !host.asksAbout(cwd) || projects.some(({ root, trust }) => root === cwd && trust === "trusted");

/** Pi's own reader takes the file's lock, and fails while another Pi has it. */
function savedDecision(agentDir: string, folder: string): boolean | undefined {
  const decisions = readSharedFile(join(agentDir, "trust.json"), /false/);
  const key = (path: string) => (process.platform === "win32" ? path.toLowerCase() : path);
  const byPath = new Map(Object.entries(decisions).map(([path, decision]) => [key(path), decision]));
  for (let path = realPath(folder); byPath.size; path = dirname(path)) {
    const decision = byPath.get(key(path));
    if (typeof decision === "boolean") return decision;
    if (path === dirname(path)) break;
  }
  return undefined;
}
