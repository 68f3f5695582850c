// From the text after `/roles` to output and an exit status.
import type { ExtensionCommandContext, ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { AutocompleteItem } from "@mariozechner/pi-tui";
import manifest from "../../package.json" with { type: "json" };
import { completeRole, unlessComplete } from "../agent/command.ts";
import type { Conversation } from "../agent/conversation.ts";
import type { MainAgent } from "../agent/main.ts";
import { tell } from "../host/host.ts";
import { isJsonMode, print, toJson } from "../host/output.ts";
import { didYouMean, explain, messageOf, nearest, RoleError } from "../util/errors.ts";
import { beforeDashes, parseCall, shellWords, splitWords, usageOf, type Word } from "./arguments.ts";
import { type Command, columns, type Report, UsageError } from "./command.ts";
import { endWithBin, type ShellRequest, shellRequestIn } from "./shell.ts";
import { COMMANDS } from "./table.ts";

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

const hasSwitch = (words: Word[], ...names: string[]): boolean =>
  beforeDashes(words).some(({ value }) => names.includes(value));

export async function runCommand(main: MainAgent, ctx: ExtensionCommandContext, line: string): Promise<void> {
  main.conversation.host.learnFrom(ctx);
  const shell = ctx.hasUI ? undefined : shellRequestIn(line);
  const words = shell ? shellWords(shell.args) : splitWords(line);
  // An event of Pi's JSON stream carries the data as it is, so it does not go into the text as well.
  const asJson = hasSwitch(words, "--json") && !isJsonMode(ctx);
  let status: number;
  try {
    const { json, text, failed } = await execute(main, ctx, words, shell);
    await print(ctx, asJson ? toJson(json, 2) : text, json);
    status = failed ? 1 : 0;
  } catch (error) {
    const code = error instanceof RoleError || error instanceof UsageError ? error.code : "FAILED";
    const known = error instanceof Error && "json" in error ? (error.json as object) : {};
    const json = { ok: false, ...known, error: { code, message: messageOf(error) } };
    if (asJson) await print(ctx, toJson(json, 2));
    else if (isJsonMode(ctx)) await print(ctx, explain(error), json);
    else tell(ctx, explain(error), "error");
    const namesNothing =
      error instanceof RoleError && !error.problem.path && ["UNKNOWN_ROLE", "NOT_ALLOWED"].includes(code);
    status = code === "USAGE" || namesNothing ? 2 : 1;
  }
  if (!ctx.hasUI && status) process.exitCode = status;
}

async function execute(main: MainAgent, ctx: ExtensionContext, words: Word[], shell?: ShellRequest): Promise<Report> {
  const signal = shell && endWithBin(shell);
  signal?.throwIfAborted();
  const program = ctx.hasUI ? "/roles" : "pi-roles";
  const at = words.findIndex(({ value }) => !["--json", "--help", "-h", "help"].includes(value));
  const name = words[at]?.value;
  if (name === undefined) return overview(program);
  if (name === "--version") return { json: { version: manifest.version }, text: manifest.version };
  const command = COMMANDS.get(name);
  if (!command)
    throw new UsageError(
      `unknown command "${name}".${didYouMean(nearest(name, COMMANDS.keys()))} See ${program} --help.`,
    );
  if (hasSwitch(words, "--help", "-h") || hasSwitch(words.slice(0, at), "help"))
    return help(usageOf(program, command), command);
  return command.run({ main, ctx, signal, ...parseCall(program, command, words.toSpliced(at, 1), shell) });
}

function overview(program: string): Report {
  const rows = [...COMMANDS].map(([name, { takes, does }]) => [`${name} ${takes}`, does]);
  const trust = program === "/roles" ? "" : " --approve trusts this project for one call.";
  const text = [
    `Usage: ${program} COMMAND`,
    "",
    ...columns(rows, "  "),
    "",
    `Each command takes --help and --json. --version prints the version.${trust}`,
  ].join("\n");
  return { json: { commands: [...COMMANDS].map(([name, { takes, does }]) => ({ name, takes, does })) }, text };
}

function help(usage: string, { does, options = {} }: Command): Report {
  const rows = [
    ...Object.entries(options).map(([name, option]) => [`--${name} ${option.value ?? ""}`.trim(), option.help]),
    ["--json", "Print JSON"],
  ];
  return {
    json: { usage, does, options: Object.fromEntries(rows) },
    text: [`Usage: ${usage}`, "", `${does}.`, "", ...columns(rows, "  ")].join("\n"),
  };
}
