// The extensions that the main conversation has loaded, and how each gets into a child.
import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import {
  type AgentSession,
  createCodemodeExtension,
  createMcpExtension,
  createToolSearchExtension,
  type Extension,
  type ExtensionFactory,
} from "@mariozechner/pi-coding-agent";
import { namesOfExtension } from "../prepare/extension-names.ts";
import { RoleError } from "../util/errors.ts";
import { type Jiti, loadAfresh, packageFolderOf } from "./fresh-modules.ts";

export interface LoadedExtension {
  names: string[];
  path: string;
  /** Whether it is one of Pi's ways to MCP and indirect tools, which a child needs only if it has such tools. */
  isGateway: boolean;
  /** What a child runs in its place. */
  forChild(jiti: Jiti): Promise<ExtensionFactory>;
}

const GATEWAYS = new Map<string, () => ExtensionFactory>([
  ["builtin:codemode", () => createCodemodeExtension()],
  ["builtin:tool-search", () => createToolSearchExtension()],
  ["builtin:mcp", () => createMcpExtension()],
]);

/** The events by which an extension checks or edits what goes to a tool or a provider. */
const FILTERS = /^(input|tool_call|tool_result|context.*|before_agent_start|before_provider_.*|message_end)$/;

export function loadedExtensions(session: AgentSession, loadedAt: number): LoadedExtension[] {
  return session.resourceLoader.getExtensions().extensions.flatMap((extension): LoadedExtension[] => {
    const { path: label, resolvedPath, sourceInfo } = extension;
    const gateway = GATEWAYS.get(label);
    if (gateway)
      return [{ names: namesOfExtension(label), path: label, isGateway: true, forChild: async () => gateway() }];
    if (label.startsWith("builtin:")) return [];
    if (!isAbsolute(resolvedPath))
      return [
        {
          names: [label.replace(/^<inline:|>$/g, "")],
          path: label,
          isGateway: false,
          forChild: async () => lend(extension),
        },
      ];

    const path = existsSync(resolvedPath) ? realpathSync(resolvedPath) : resolvedPath;
    if (isOurs(path)) return [];
    const names = namesOfExtension(resolvedPath, sourceInfo.origin === "package" ? sourceInfo.source : resolvedPath);
    // After a checkout, a project's files may be code that the user has never run.
    const unchangedSince = sourceInfo.scope === "project" ? loadedAt : undefined;
    return [
      { names, path, isGateway: false, forChild: (jiti) => loadAfresh(jiti, path, refuseIfChanged(unchangedSince)) },
    ];
  });
}

const refuseIfChanged = (since: number | undefined) => (path: string) => {
  if (since === undefined || statSync(path).ctimeMs <= since) return;
  const message = "has changed since Pi loaded it, and a subagent runs no project code that you have not. Use /reload.";
  throw new RoleError("NOT_ALLOWED", message, { path });
};

/** Any copy of this package: the bin's need not be the one that Pi has installed. */
const isOurs = (path: string): boolean =>
  /(extensions[/\\]pi-roles|src)[/\\]index\.ts$/.test(path) &&
  existsSync(join(packageFolderOf(path), "bin/pi-roles.js"));

/**
 * An app's inline extension has no file to load again, and running its factory twice would reset the state that it
 * keeps. The child borrows its guards and tools, and leaves its start and shutdown to the parent.
 */
function lend({ handlers, tools }: Extension): ExtensionFactory {
  return (pi) => {
    const on = pi.on as (event: string, handler: unknown) => void;
    for (const [event, list] of handlers) if (FILTERS.test(event)) for (const handler of list) on(event, handler);
    for (const { definition } of tools.values()) pi.registerTool(definition);
  };
}
