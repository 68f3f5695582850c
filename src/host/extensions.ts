// The extensions that this Pi has loaded. Pi does not list them, so we resolve them as it did.
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import {
  createCodemodeExtension,
  createMcpExtension,
  createToolSearchExtension,
  DefaultPackageManager,
  type ExtensionContext,
  type ExtensionFactory,
  getAgentDir,
  SettingsManager,
} from "@mariozechner/pi-coding-agent";
import { readSettingsFile } from "../catalog/settings.ts";
import { namesOfExtension } from "../prepare/extensions.ts";
import { RoleError } from "../util/errors.ts";
import { readText } from "../util/text.ts";
import type { Flags } from "./flags.ts";
import { trustedByPi } from "./trust.ts";
import { IS_CURRENT } from "./version.ts";

export interface Extension {
  names: string[];
  path: string;
}

/** The command line adds these by itself; the SDK does not. */
export const BUILT_IN = new Map<string, () => ExtensionFactory>([
  ["builtin:codemode", createCodemodeExtension],
  ["builtin:tool-search", createToolSearchExtension],
  ["builtin:mcp", createMcpExtension],
]);

/** Any copy of this package: the bin's need not be the one that Pi has installed. */
const isOurs = (path: string): boolean =>
  ["extensions/pi-roles/index.ts", "src/index.ts"].some(
    (entry) =>
      path.endsWith(join(entry)) && readSettingsFile(`${path.slice(0, -entry.length)}package.json`).name === "pi-roles",
  );

/**
 * Pi's settings, read-only. Pi's own reader locks them, and takes a locked or broken file for an empty one: a child
 * would lose the user's guards, and a lock that a killed dispatch left would cost the next Pi its packages.
 */
export function settingsFor(ctx: ExtensionContext): SettingsManager {
  const paths = { global: join(getAgentDir(), "settings.json"), project: join(ctx.cwd, ".pi", "settings.json") };
  const settings = SettingsManager.fromStorage(
    { withLock: (scope, use) => void use(existsSync(paths[scope]) ? readText(paths[scope]) : undefined) },
    // Without this, a child would run the extensions of a project that the user does not trust.
    { projectTrusted: trustedByPi(ctx) },
  );
  const [unread] = settings.drainErrors();
  if (!unread) return settings;
  throw new RoleError(
    "INVALID_ROLE",
    "cannot be read as JSON, so a subagent's extensions are unknown. Mend the file.",
    {
      path: paths[unread.scope],
    },
  );
}

export async function otherExtensions(ctx: ExtensionContext, flags: Flags): Promise<Extension[]> {
  const builtinExtensions = IS_CURRENT ? [...BUILT_IN.keys()].map((path) => path.slice("builtin:".length)) : [];
  const packages = new DefaultPackageManager({
    cwd: ctx.cwd,
    agentDir: getAgentDir(),
    settingsManager: settingsFor(ctx),
    builtinExtensions,
  });
  const sources = [
    await packages.resolveExtensionSources(flags.extensions ?? [], { temporary: true }),
    ...(flags.noExtensions ? [] : [await packages.resolve(async () => "skip")]),
  ];
  const found = new Map<string, Extension>();
  for (const { path, enabled, metadata } of sources.flatMap(({ extensions }) => extensions)) {
    const isBuiltIn = path.startsWith("builtin:");
    if (!enabled || (isBuiltIn && !BUILT_IN.has(path)) || (flags.noMcp && path === "builtin:mcp")) continue;
    const real = isBuiltIn ? path : realpathSync(path);
    const names = namesOfExtension(path, metadata.origin === "package" ? metadata.source : path);
    if (!isOurs(real) && !found.has(real)) found.set(real, { names, path: real });
  }
  return [...found.values()];
}
