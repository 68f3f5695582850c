// From the text after `/roles` to output and an exit status.
import type { AutocompleteItem } from "@mariozechner/pi-tui";
import manifest from "../../package.json" with { type: "json" };
import { print, tell, toJson } from "../host/output.ts";
import { didYouMean, explain, messageOf, nearest, RoleError, UsageError } from "../util/errors.ts";
import { beforeDashes, parseCall, shellWords, splitWords, usageOf, type Word } from "./arguments.ts";
import { type Command, columns, type Report, type Uses } from "./command.ts";
import { completeRole, unlessComplete } from "./role.ts";
import { endWithBin, type ShellRequest, shellRequestIn } from "./shell.ts";
import { COMMANDS } from "./table.ts";

export const roles = { complete, run };

function complete({ library }: Pick<Uses, "library">, prefix: string): AutocompleteItem[] | null {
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
  const roles = completeRole(library, typed).map((item) => ({ ...item, value: `${name} ${quoted(item.value)}` }));
  return unlessComplete(prefix, roles);
}

const hasSwitch = (words: Word[], ...names: string[]): boolean =>
  beforeDashes(words).some(({ value }) => names.includes(value));

async function run(uses: Uses, line: string): Promise<void> {
  const { ctx, inventory, runs } = uses;
  const shell = ctx.hasUI ? undefined : shellRequestIn(line);
  runs.history.alwaysKeeps ||= Boolean(shell);
  const words = shell ? shellWords(shell.args) : splitWords(line);
  // An event of Pi's JSON stream carries the data as it is, so it does not go into the text as well.
  const asJson = hasSwitch(words, "--json") && inventory.mode !== "json";
  let status: number;
  try {
    const { json, text, failed } = await execute(uses, words, shell);
    if (asJson || text) await print(inventory, asJson ? toJson(json, 2) : text, json);
    status = failed ? 1 : 0;
  } catch (error) {
    const code = error instanceof RoleError || error instanceof UsageError ? error.code : "FAILED";
    const known = error instanceof Error && "json" in error ? (error.json as object) : {};
    const json = { ok: false, ...known, error: { code, message: messageOf(error) } };
    if (asJson) await print(inventory, toJson(json, 2));
    else if (inventory.mode === "json") await print(inventory, explain(error), json);
    else tell(ctx, explain(error), "error");
    const namesNothing =
      error instanceof RoleError && !error.problem.path && ["UNKNOWN_ROLE", "NOT_ALLOWED"].includes(code);
    status = code === "USAGE" || namesNothing ? 2 : 1;
  }
  if (!ctx.hasUI && status) process.exitCode = status;
}

async function execute(uses: Uses, words: Word[], shell?: ShellRequest): Promise<Report> {
  const signal = shell && endWithBin(shell);
  signal?.throwIfAborted();
  const program = uses.ctx.hasUI ? "/roles" : "pi-roles";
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
  return command.run({
    ...uses,
    signal,
    inShell: Boolean(shell),
    ...parseCall(program, command, words.toSpliced(at, 1), shell),
  });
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
