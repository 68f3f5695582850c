// The verdict on a shell line: the strictest of its commands', under each list.
import { basename } from "node:path";
import type { ToolRule } from "../role/rules.ts";
import { isInside, realPath } from "../util/paths.ts";
import { oneLine } from "../util/text.ts";
import { holdsReadBack, regionsOf } from "./access.ts";
import { type Decision, exactRule } from "./decision.ts";
import { absolute } from "./paths.ts";
import { isScoped, isStricter, type Policy, type Ruling, ruleOn, strictest, type ToolRules } from "./policy.ts";
import { isProtected, protects } from "./protected.ts";
import { changesGitConfig, onlyReads } from "./reading-commands.ts";
import { fitsScope, isWrapper, type Line, parseLine, type ShellWord, writeCommand } from "./shell.ts";
import type { Surroundings } from "./surroundings.ts";

const MOST_FOLDERS = 40;

export function decideLine(policy: Policy, text: string): Decision {
  let parsed: Line | undefined;
  const line = () => {
    parsed ??= parseLine(text);
    return parsed;
  };
  const decisions = policy.lists.map((list) => underList(list, text, line, policy));
  const decision = strictest(decisions);
  // The user's yes to one list's question does not take the line out of another list's sandbox.
  const confinement = decisions.find((each) => each.confinement)?.confinement;
  const lifts = decisions.flatMap((each) => (each.verdict === decision.verdict && each.lifts) || []);
  return { ...decision, confinement, lifts: [...new Map(lifts.map((rule) => [rule.scope, rule])).values()] };
}

type CommandRuling = Ruling & { words?: ShellWord[]; reason?: string };

function underList(list: ToolRules, text: string, line: () => Line, policy: Policy): Decision {
  const { surroundings } = policy;
  const isWholeLine = (rule: ToolRule) => rule.scope === text.trim();
  const whole = ruleOn(list, "bash", (rule) => !isScoped(rule) || isWholeLine(rule));
  const exceptions = regionsOf(list, "bash").filter(
    ({ scopes, verdict }) => scopes.length && isStricter(verdict, "sandbox"),
  );
  if (whole.verdict === "allow" && !exceptions.length && !(whole.rule && isScoped(whole.rule))) return whole;

  const { commands, readsFile } = line();
  const obstacle = line().obstacle ?? (readsFile && whole.verdict === "deny" ? "a redirection" : undefined);
  const isNamedWhole = whole.rule !== undefined && isWholeLine(whole.rule) && (obstacle || commands.length > 1);
  const folders = foldersEntered(commands, surroundings.cwd);
  const each = commands.map((words) => onCommand(list, words, folders, policy));
  const denied = each.filter(({ verdict, rule }) => verdict === "deny" && rule && isScoped(rule));
  const rulings: CommandRuling[] =
    isNamedWhole || obstacle || !each.length
      ? [whole, ...(isNamedWhole && whole.rule?.literal ? [] : denied)]
      : withoutChangesOfFolder(each, surroundings);
  const worst = strictest(rulings);
  const lineRule = [exactRule("bash", text.trim())];
  const liftsFor = ({ words, rule, verdict }: CommandRuling) =>
    words && !obstacle
      ? [
          verdict === "ask" && rule && isScoped(rule) && fitsScope(words, asAllowed(rule))
            ? asAllowed(rule)
            : exactRule("bash", writeCommand(words)),
        ]
      : lineRule;
  const decision: Decision = {
    verdict: worst.verdict,
    rule: worst.rule,
    reason:
      worst.reason ??
      (worst.words
        ? `\`${oneLine(writeCommand(worst.words))}\` is not a command that you may run`
        : `${obstacle ?? "an empty line"} cannot be checked against your scopes; use plain commands`),
    lifts: rulings.filter(({ verdict }) => verdict === worst.verdict).flatMap(liftsFor),
  };
  if (isStricter(worst.verdict, "sandbox")) return decision;

  if (worst.verdict === "sandbox") {
    decision.lifts = lineRule;
    const outright = rulings.find(({ verdict, words }) => verdict === "allow" && words)?.words;
    decision.runsAlone = outright && writeCommand(outright);
    decision.confinement = surroundings.hasSandbox() ? "sandbox" : "reading commands";
    const writer = rulings.find(({ verdict, words }) => verdict === "sandbox" && !(words && onlyReads(words)));
    if (writer && decision.confinement === "reading commands") {
      const what = writer.words ? `\`${oneLine(writeCommand(writer.words))}\`` : (obstacle ?? "an empty line");
      const reason = `there is no sandbox here, so only commands that are known to read can run, and not ${what}`;
      return { ...decision, verdict: "deny", reason };
    }
  }
  const hidesCommands = exceptions.length > 0 && !isNamedWhole && (obstacle || commands.some(isWrapper));
  const readsMore = worst.verdict === "sandbox" && policy.lists.some(holdsReadBack);
  const isAnswered = list.some((rule) => rule.allow && isWholeLine(rule));
  if ((!hidesCommands && !readsMore) || isAnswered) return decision;
  const reason = hidesCommands
    ? `${obstacle ?? "a command that runs others"} cannot be checked against the role's scopes`
    : "a shell line can read more than the role's `read` may";
  return {
    ...decision,
    verdict: "ask",
    isInDoubt: true,
    rule: hidesCommands ? exceptions[0]?.rule : worst.rule,
    reason,
    lifts: lineRule,
  };
}

const asAllowed = ({ scope, wildcard }: ToolRule): ToolRule => ({ ...exactRule("bash"), scope, wildcard });

/** The working folder, and wherever the line's `cd`s could lead. */
function foldersEntered(commands: readonly ShellWord[][], cwd: string): string[] {
  const folders = [cwd];
  for (const [name, ...args] of commands) {
    if (name?.value === "cd" && folders.length < MOST_FOLDERS)
      folders.push(...[cwd, folders.at(-1) ?? cwd].map((from) => absolute(args.at(-1)?.value ?? "~", from)));
  }
  return [...new Set(folders)];
}

function onCommand(list: ToolRules, words: ShellWord[], folders: string[], policy: Policy): CommandRuling {
  const { surroundings } = policy;
  const ruling = { ...ruleOn(list, "bash", (rule) => !isScoped(rule) || fitsScope(words, rule)), words };
  const scope = ruling.verdict === "allow" && ruling.rule && isScoped(ruling.rule) ? ruling.rule.scope : undefined;
  if (scope === undefined || !protects(list, policy.tools)) return ruling;

  // `bash(git *)` and `bash(cp *)` must not be ways to rewrite a role, or to make git run a program.
  const isCd = words[0]?.value === "cd";
  if (onlyReads(words) && !isCd) return ruling;
  const touched = words
    .slice(1)
    .find((word) => !scope.includes(word.value) && folders.some((cwd) => namesProtected(word, cwd, surroundings)));
  const configures = changesGitConfig(words) && !/\s(config|-c)\s/.test(`${scope} `);
  if (!touched && !configures) return ruling;
  // The sandbox can still run it, where the protected paths are read-only.
  const base = ruleOn(list, "bash", (rule) => !isScoped(rule));
  const what = touched ? oneLine(touched.value) : "git's configuration";
  return { ...base, words, reason: `${what} is protected, because it decides what roles may do` };
}

/** An argument may be a path, or end in one, as `--file=.git/config` does. */
function namesProtected({ value: argument, glob }: ShellWord, cwd: string, surroundings: Surroundings): boolean {
  if (basename(argument) === "HEAD") return false;
  return [argument, argument.replace(/^(-\w|[\w-]+=)/, "")].some((spelling) => {
    const path = absolute(spelling, cwd);
    try {
      return (
        (glob && /(^|\/)\.\w*[*?[]/.test(spelling)) ||
        [path, realPath(path)].some((each) => isProtected(each, surroundings))
      );
    } catch {
      return false;
    }
  });
}

/** `cd web && npm install` is judged as `npm install`, so long as the role could enter that folder in its sandbox. */
function withoutChangesOfFolder(rulings: CommandRuling[], surroundings: Surroundings): CommandRuling[] {
  const { cwd, root } = surroundings;
  const [first, ...others] = rulings;
  const [name, folder, more] = first?.words ?? [];
  const isLocal = name?.value === "cd" && folder && !folder.glob && !folder.value.startsWith("-") && !more;
  return first?.verdict === "sandbox" &&
    others.length &&
    isLocal &&
    isInside(root, absolute(folder.value, cwd)) &&
    !namesProtected(folder, cwd, surroundings)
    ? others
    : rulings;
}
