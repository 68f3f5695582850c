// How far the project is trusted. Pi's own answer is about the working folder, and is "yes" wherever it saw
// nothing to ask about, which includes a folder that holds only roles.
import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  type ExtensionContext,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
} from "@mariozechner/pi-coding-agent";
import { findRoot, type Trust, type Workspace } from "../catalog/project.ts";
import { readSettingsFile } from "../catalog/settings.ts";
import type { Flags } from "./flags.ts";
import { IS_CURRENT } from "./version.ts";

export const trustedByPi = (ctx: ExtensionContext): boolean => !IS_CURRENT || ctx.isProjectTrusted();

export function judgeProject(
  ctx: ExtensionContext,
  flags: Flags,
  agentDir: string,
): Pick<Workspace, "root" | "trust" | "projectSettings"> {
  const root = findRoot(ctx.cwd);
  const trust = trustOf(root, ctx, flags, agentDir);
  const folders = [
    ...(trust === "untrusted" ? [] : [root]),
    ...(root !== ctx.cwd && trustedByPi(ctx) ? [ctx.cwd] : []),
  ];
  return { root, trust, projectSettings: folders.map((folder) => join(folder, ".pi", "settings.json")) };
}

function trustOf(root: string, ctx: ExtensionContext, flags: Flags, agentDir: string): Trust {
  const verdict = (trusted: boolean): Trust => (trusted ? "trusted" : "untrusted");
  if (flags.projectTrustOverride !== undefined) return verdict(flags.projectTrustOverride);
  const wouldAsk = IS_CURRENT && hasTrustRequiringProjectResources(root);
  if (wouldAsk && root === ctx.cwd) return verdict(ctx.isProjectTrusted());

  const saved =
    IS_CURRENT && existsSync(join(agentDir, "trust.json")) ? new ProjectTrustStore(agentDir).get(root) : null;
  if (saved !== null) return verdict(saved);
  const policy = readSettingsFile(join(agentDir, "settings.json")).defaultProjectTrust;
  if (policy === "always" || policy === "never") return verdict(policy === "always");
  return wouldAsk ? "untrusted" : "limited";
}
