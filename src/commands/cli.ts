// From the text after `/roles` to output and an exit status.
import { type ParseArgsConfig, parseArgs } from "node:util";
import type { ExtensionCommandContext, ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { AutocompleteItem } from "@mariozechner/pi-tui";
import { completeRole, unlessComplete } from "../agent/command.ts";
import type { Conversation } from "../agent/conversation.ts";
import type { MainAgent } from "../agent/main.ts";
import { print, tell } from "../host/host.ts";
import { didYouMean, explain, messageOf, nearest, RoleError } from "../role/errors.ts";
import { type Call, columns, type Report, UsageError } from "./command.ts";
import { COMMANDS, type Command } from "./table.ts";

export function completeCommand(conversation: Conversation, prefix: string): AutocompleteItem[] | null {
  const [name = "", typed, more] = prefix.split(" ");
  if (typed === undefined) {
    const commands = [...COMMANDS].filter(([other]) => other.startsWith(name));
    return unlessComplete(
      prefix,
      commands.map(([value, { does }]) => ({ value, label: value, description: does })),
    );
  }
  if (more !== undefined || !COMMANDS.get(name)?.takes.includes("ROLE")) return null;
  const quoted = (role: string) => (role.includes(" ") ? `"${role}"` : role);
  const roles = completeRole(conversation, typed).map((item) => ({ ...item, value: `${name} ${quoted(item.value)}` }));
  return unlessComplete(prefix, roles);
}

export async function runCommand(main: MainAgent, ctx: ExtensionCommandContext, line: string): Promise<void> {
  main.conversation.host.learnFrom(ctx);
  const words = splitWords(line);
  const switches = words.includes("--") ? words.slice(0, words.indexOf("--")) : words;
  const asJson = switches.includes("--json");
  // JSON leaves these control characters as they are, and some terminals obey them.
  const printJson = (json: object) =>
    print(
      ctx,
      JSON.stringify(json, null, 2).replace(
        /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
        (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
      ),
    );
  let status: number;
  try {
    const report = await execute(main, ctx, words, switches.includes("--help") || switches.includes("-h"));
    await (asJson ? printJson(report.json) : print(ctx, report.text));
    status = report.failed ? 1 : 0;
  } catch (error) {
    const code = error instanceof RoleError || error instanceof UsageError ? error.code : "FAILED";
    const known = error instanceof Error && "json" in error ? (error.json as object) : {};
    if (asJson) await printJson({ ok: false, ...known, error: { code, message: messageOf(error) } });
    else tell(ctx, explain(error), "error");
    const namesNothing =
      error instanceof RoleError && !error.problem.path && ["UNKNOWN_ROLE", "NOT_ALLOWED"].includes(code);
    status = code === "USAGE" || namesNothing ? 2 : 1;
  }
  if (!ctx.hasUI && status) process.exitCode = status;
}

async function execute(main: MainAgent, ctx: ExtensionContext, words: string[], wantsHelp: boolean): Promise<Report> {
  const program = ctx.hasUI ? "/roles" : "pi-roles";
  const at = words.findIndex((word) => !["--json", "--help", "-h"].includes(word));
  const name = words[at];
  if (name === undefined) return overview(program);
  if (name === "help") return execute(main, ctx, words.toSpliced(at, 1), true);
  const command = COMMANDS.get(name);
  if (!command)
    throw new UsageError(
      `unknown command "${name}".${didYouMean(nearest(name, COMMANDS.keys()))} See ${program} --help.`,
    );
  const usage = `${program} ${name} ${command.takes}`.trim();
  if (wantsHelp) return help(usage, command);

  const { args, options } = parseCall(command, words.toSpliced(at, 1), usage);
  const slots = command.takes.split(" ").filter(Boolean);
  const tooMany = args.length > slots.length && !command.takes.includes("…");
  if (tooMany || slots.some((slot, index) => !slot.startsWith("[") && !args[index]?.trim()))
    throw new UsageError(`usage: ${usage}`);
  return command.run({ main, ctx, args, options });
}

function parseCall(command: Command, words: string[], usage: string): Pick<Call, "args" | "options"> {
  const options: NonNullable<ParseArgsConfig["options"]> = { json: { type: "boolean" } };
  for (const [key, [value]] of Object.entries(command.options ?? {}))
    options[key] = { type: value ? "string" : "boolean", multiple: key === "set" };
  // A task may be a list that starts with "- ". No argument can hold a NUL, so one hides it from the parser.
  const hidden = words.map((word) => (/^-[^=]*\s/.test(word) ? `\0${word}` : word));
  try {
    const { values, positionals } = parseArgs({ args: hidden, options, allowPositionals: true });
    return JSON.parse(JSON.stringify({ args: positionals, options: values }), (_key, value) =>
      typeof value === "string" ? value.replace(/^\0/, "") : value,
    );
  } catch (error) {
    throw new UsageError(`${messageOf(error).split(/\.\s/)[0]}. See ${usage.split(" ", 2).join(" ")} --help.`);
  }
}

/** The bin sends a JSON array. People type words, and quote where a value has spaces; an apostrophe is just text. */
function splitWords(line: string): string[] {
  if (line.startsWith('["') || line === "[]") return JSON.parse(line);
  return Array.from(line.matchAll(/(?:([^\s=]+=)?(["'])(.*?)\2(?=\s|$))|\S+/gs), ([word, key = "", quote, quoted]) =>
    quote ? key + quoted : word,
  );
}

function overview(program: string): Report {
  const rows = [...COMMANDS].map(([name, { takes, does }]) => [`${name} ${takes}`, does]);
  const trust = program === "/roles" ? "" : " --approve trusts this project for one call.";
  const text = [
    `Usage: ${program} COMMAND`,
    "",
    ...columns(rows, "  "),
    "",
    `Each command takes --help and --json.${trust}`,
  ].join("\n");
  return { json: { commands: [...COMMANDS].map(([name, { takes, does }]) => ({ name, takes, does })) }, text };
}

function help(usage: string, { does, options = {} }: Command): Report {
  const rows = [
    ...Object.entries(options).map(([key, [value, text]]) => [`--${key} ${value}`.trim(), text]),
    ["--json", "Print JSON"],
  ];
  return {
    json: { usage, does, options: Object.fromEntries(rows) },
    text: [`Usage: ${usage}`, "", `${does}.`, "", ...columns(rows, "  ")].join("\n"),
  };
}
