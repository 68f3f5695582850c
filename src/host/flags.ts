// Pi's own command-line flags, which `pi.getFlag` does not show.
import { parseArgs } from "@mariozechner/pi-coding-agent";
import { type Selector, selectorsFor } from "../role/selectors.ts";
import { BUILT_IN_TOOLS, GROUPS } from "../role/tools.ts";
import { IS_CURRENT } from "./version.ts";

export type Flags = Partial<ReturnType<typeof parseArgs>>;

export const readFlags = (argv = process.argv.slice(2)): Flags => (IS_CURRENT ? parseArgs(argv) : legacyFlags(argv));

/** 0.73.1 does not export its parser. */
function legacyFlags(argv: string[]): Flags {
  const has = (...names: string[]) => argv.some((word) => names.includes(word));
  const values = (...names: string[]) => argv.filter((_, index) => names.includes(argv[index - 1] ?? ""));
  return {
    model: values("--model").at(-1),
    thinking: values("--thinking").at(-1) as Flags["thinking"],
    mode: values("--mode").at(-1) as Flags["mode"],
    tools: values("--tools", "-t")
      .at(-1)
      ?.split(/\s*,\s*/),
    extensions: values("--extension", "-e"),
    noTools: has("--no-tools", "-nt"),
    noBuiltinTools: has("--no-builtin-tools", "-nbt"),
    noExtensions: has("--no-extensions", "-ne"),
    noContextFiles: has("--no-context-files", "-nc"),
    systemPrompt: values("--system-prompt").at(-1),
    appendSystemPrompt: has("--append-system-prompt") ? values("--append-system-prompt") : undefined,
    unknownFlags: new Map(
      argv.flatMap((word, index): [string, string | boolean][] => {
        const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
        return name ? [[name, value ?? /^[^-@].*/s.exec(argv[index + 1] ?? "")?.[0] ?? true]] : [];
      }),
    ),
    projectTrustOverride: has("--no-approve") ? false : has("--approve") || undefined,
  };
}

/** The tools that the flags leave. Some flags only switch a tool off, where an extension could switch it on again. */
export function toolsLeftBy({ tools, excludeTools = [], noTools, noBuiltinTools }: Flags): Selector[] {
  const allow = (names: string[]) => selectorsFor(true, names, "Pi's flags");
  const deny = (names: string[]) => selectorsFor(false, names, "Pi's flags");
  const edits = tools?.some((name) => /^[+-]/.test(name)) ? tools : undefined;
  // A plain `--tools` list leaves MCP tools alone unless it names one.
  const mcp = IS_CURRENT && tools?.length && !tools.some((name) => name.startsWith("mcp__")) ? GROUPS.mcp : [];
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
