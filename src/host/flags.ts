// Pi's own command-line flags, which `pi.getFlag` does not show.
import { type Selector, selectorsFor } from "../role/selectors.ts";
import { BUILT_IN_TOOLS, GROUPS } from "../role/tools.ts";
import type { Flags, Host } from "./host.ts";

/**
 * In an app that embeds Pi, the arguments are the app's own. Pi's command line marks the process twice, and an app
 * that was started from Pi's shell inherits only the variable.
 */
const isCommandLine = (): boolean => process.env.PI_CODING_AGENT === "true" && /^pi(-rpc)?$/.test(process.title);

export const readFlags = (host: Host): Flags | undefined =>
  isCommandLine() ? host.parseFlags(process.argv.slice(2)) : undefined;

/** What an app has left off of the tools that Pi starts with stays off, as if by a flag. */
export function flagsOfApp(startingTools: readonly string[]): Flags {
  const kinds = [GROUPS.read, ["edit"], ["write"], GROUPS.shell];
  const absent = kinds.filter((names) => !names.some((name) => startingTools.includes(name)));
  return { excludeTools: absent.flat() };
}

/** The tools that the flags leave. Some flags only switch a tool off, where an extension could switch it on again. */
export function toolsLeftBy({ tools, excludeTools = [], noTools, noBuiltinTools }: Flags): Selector[] {
  const allow = (names: string[]) => selectorsFor(true, names, "Pi's flags");
  const deny = (names: string[]) => selectorsFor(false, names, "Pi's flags");
  const edits = tools?.some((name) => /^[+-]/.test(name)) ? tools : undefined;
  // A plain `--tools` list leaves MCP tools alone unless it names one.
  const mcp = tools?.length && !tools.some((name) => name.startsWith("mcp__")) ? GROUPS.mcp : [];
  const start =
    tools && !edits
      ? allow([...tools, ...mcp])
      : [...allow(noTools ? [] : ["*"]), ...deny(noBuiltinTools ? BUILT_IN_TOOLS : [])];
  return [
    ...start,
    ...(edits ?? []).flatMap((edit) => (edit.startsWith("+") ? allow : deny)([edit.slice(1)])),
    ...deny(excludeTools),
  ];
}
