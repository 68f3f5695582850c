// From the text after `/roles` to output and an exit status.
import type { ExtensionCommandContext, ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { AutocompleteItem } from "@mariozechner/pi-tui";
import { completeRole, unlessComplete } from "../agent/command.ts";
import type { Conversation } from "../agent/conversation.ts";
import type { MainAgent } from "../agent/main.ts";
import { print, tell } from "../host/host.ts";
import { didYouMean, explain, messageOf, nearest, RoleError } from "../util/errors.ts";
import { asTyped, parseCall, splitWords, type Word } from "./arguments.ts";
import { columns, type Report, UsageError } from "./command.ts";
import { COMMANDS, type Command } from "./table.ts";

export function completeCommand(conversation: Conversation, prefix: string): AutocompleteItem[] | null {
  const [name = "", typed, more] = prefix.split(" ");
  if (typed === undefined) {
    const commands = [...COMMANDS].filter(([other]) => other.startsWith(name));
    return unlessComplete(
      prefix,
      commands.map(([label, { takes, does }]) => ({ value: takes ? `${label} ` : label, label, description: does })),
    );
  }
  if (more !== undefined || !COMMANDS.get(name)?.takes.includes("ROLE")) return null;
  const quoted = (role: string) => (role.includes(" ") ? `"${role}"` : role);
  const roles = completeRole(conversation, typed).map((item) => ({ ...item, value: `${name} ${quoted(item.value)}` }));
  return unlessComplete(prefix, roles);
}

export async function runCommand(main: MainAgent, ctx: ExtensionCommandContext, line: string): Promise<void> {
  main.conversation.host.learnFrom(ctx);
  const typed = splitWords(line);
  const words = typed.map(({ value }) => value);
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
    const report = await execute(main, ctx, typed, switches.includes("--help") || switches.includes("-h"));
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

async function execute(main: MainAgent, ctx: ExtensionContext, words: Word[], wantsHelp: boolean): Promise<Report> {
  const program = ctx.hasUI ? "/roles" : "pi-roles";
  const at = words.findIndex(({ value }) => !["--json", "--help", "-h"].includes(value));
  const name = words[at]?.value;
  if (name === undefined) return overview(program);
  if (name === "help") return execute(main, ctx, words.toSpliced(at, 1), true);
  const command = COMMANDS.get(name);
  if (!command)
    throw new UsageError(
      `unknown command "${name}".${didYouMean(nearest(name, COMMANDS.keys()))} See ${program} --help.`,
    );
  const usage = `${program} ${name} ${command.takes}`.trim();
  if (wantsHelp) return help(usage, command);

  const { positionals, options } = parseCall(command, words.toSpliced(at, 1), usage);
  const slots = command.takes.split(" ").filter(Boolean);
  const text = slots.at(-1)?.endsWith("…") ? [asTyped(positionals.splice(slots.length - 1))] : [];
  const args = [...positionals.map(({ value }) => value), ...text];
  const tooMany = args.length > slots.length && !command.takes.includes("…");
  if (tooMany || slots.some((slot, index) => !slot.startsWith("[") && !args[index]?.trim()))
    throw new UsageError(`usage: ${usage}`);
  return command.run({ main, ctx, args, options });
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
