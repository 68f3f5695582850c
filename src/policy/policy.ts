// What a policy is, and which tools it permits at all. A policy is lists of rules, and a call must pass each: the
// role's, the call's, a ceiling's. They stay lists rather than becoming names, because tools keep arriving.
import { SANDBOX, type ToolRule } from "../role/rules.ts";
import { applies, selectorsFor, startsOpen } from "../role/selectors.ts";
import { GATEWAYS, ROLE_TOOLS } from "../role/tools.ts";
import { matchesName } from "../util/patterns.ts";
import type { Surroundings } from "./surroundings.ts";

export type ToolRules = ToolRule[];

export interface ToolFacts {
  name: string;
  /** Whether Pi would let the model use it with no role active. */
  on: boolean;
  /** Whether it is reached through `codemode` or `tool_search` rather than declared. */
  indirect?: boolean;
  /** Whether another extension has switched it off. */
  disabledElsewhere?: boolean;
  /** The lower-case names of the extension that registered it. Absent for Pi's own. */
  sources?: string[];
}

export interface Policy {
  /** The first is the role's own. */
  lists: readonly ToolRules[];
  /** A function, because few decisions need them. */
  tools(): readonly ToolFacts[];
  surroundings: Surroundings;
}

const VERDICTS = ["deny", "ask", "sandbox", "allow"] as const;
export type Verdict = (typeof VERDICTS)[number];

export const isStricter = (a: Verdict, b: Verdict): boolean => VERDICTS.indexOf(a) < VERDICTS.indexOf(b);

/** A verdict, and the rule that gave it. No rule did if it is how the list starts. */
export interface Ruling {
  verdict: Verdict;
  rule?: ToolRule;
}

export const strictest = <T extends { verdict: Verdict }>(rulings: readonly T[]): T =>
  rulings.reduce((a, b) => (isStricter(b.verdict, a.verdict) ? b : a));

export const startOf = (list: ToolRules): Ruling => ({ verdict: startsOpen(list) ? "allow" : "deny" });

/** The ruling once `rule` has matched a call for which the rules before it gave `before`. */
export function afterRule(before: Ruling, rule: ToolRule): Ruling {
  if (rule.answers) return before.verdict === "ask" ? { verdict: "allow", rule } : before;
  if (rule.scope === SANDBOX) return before.verdict === "allow" ? before : { verdict: "sandbox", rule };
  return { verdict: rule.allow ? "allow" : rule.ask ? "ask" : "deny", rule };
}

export const isScoped = ({ scope }: ToolRule): boolean => scope !== undefined && scope !== SANDBOX;

/** Whether `rule` is about the tool with this lower-case name. */
export const concerns = (rule: ToolRule, name: string): boolean => applies(rule, name);

/** One list's ruling on one call of `tool`. `fits` says whether the call is one that a rule of that tool is about. */
export function ruleOn(list: ToolRules, tool: string, fits: (rule: ToolRule) => boolean): Ruling {
  let ruling = startOf(list);
  for (const rule of list) {
    if (rule.within) {
      const inner = capped(ruleOn(rule.within, tool, fits), rule);
      // Where the two agree, a scope says more about the call than a rule for the whole tool does.
      const isCloser = inner.rule && isScoped(inner.rule) && !(ruling.rule && isScoped(ruling.rule));
      ruling = strictest(isCloser ? [inner, ruling] : [ruling, inner]);
    } else if (concerns(rule, tool) && fits(rule)) ruling = afterRule(ruling, rule);
  }
  return ruling;
}

/** A cap takes the credit for what none of its own rules decided. */
export const capped = <T extends Ruling>(ruling: T, cap: ToolRule): T => ({ ...ruling, rule: ruling.rule ?? cap });

export const withCaps = (list: ToolRules): ToolRule[] =>
  list.flatMap((rule) => (rule.within ? withCaps(rule.within) : rule));

/** `grep` shows what is in a file, so it is held to the scopes that `read` is asked about or denied. These are they. */
export const readExceptions = (list: ToolRules): ToolRules => [
  ...selectorsFor(true, ["*"], ""),
  ...list.flatMap((rule) => {
    if (rule.within) return { ...rule, within: readExceptions(rule.within) };
    return concerns(rule, "read") && (rule.allow || isScoped(rule)) ? rule : [];
  }),
];

/** Whether `list` lets some call of `tool` through: the call that fits every grant and no denied scope. */
const mayRun = (list: ToolRules, tool: string): boolean =>
  ruleOn(list, tool.toLowerCase(), (rule) => !isScoped(rule) || rule.allow || Boolean(rule.ask)).verdict !== "deny";

/**
 * Whether every list lets the model call `tool` in some way. Our own three tools, and the gateways to an indirect
 * tool that is allowed, come along unasked; only their own name takes them away.
 */
export function permits(lists: readonly ToolRules[], tool: string, tools: () => readonly ToolFacts[]): boolean {
  return lists.every((list) => mayRun(withCompanion(list, tool, tools), tool));
}

/** `list` as it applies to `tool`: for one that comes along, only the rules that name it count. */
export function withCompanion(list: ToolRules, tool: string, tools: () => readonly ToolFacts[]): ToolRules {
  const comesAlong = ROLE_TOOLS.includes(tool) || (GATEWAYS.includes(tool) && reachesIndirect(list, tools()));
  return comesAlong ? rulesAgainst(list, tool) : list;
}

/** The rules that name `tool`, in caps too, since the last that allows it. */
function rulesAgainst(list: ToolRules, tool: string): ToolRules {
  const since = list.findLastIndex((rule) => rule.allow && concerns(rule, tool)) + 1;
  return list.slice(since).flatMap((rule) => {
    if (rule.within) return { ...rule, within: rulesAgainst(rule.within, tool) };
    return rule.patterns.includes(tool) ? rule : [];
  });
}

/** An MCP server may still be connecting, so naming one of its tools is enough. */
function reachesIndirect(list: ToolRules, tools: readonly ToolFacts[]): boolean {
  if (tools.some(({ name, indirect }) => indirect && mayRun(list, name))) return true;
  const isAwaited = (pattern: string) =>
    pattern.startsWith("mcp__") && !tools.some(({ name }) => matchesName(pattern, name.toLowerCase()));
  return list.some(({ patterns }) => patterns.some((pattern) => isAwaited(pattern) && isNamed([list], pattern)));
}

/** Whether the role's own list switches `tool` on. It takes a name or a group: a pattern only permits. */
export function isNamed([own = []]: readonly ToolRules[], tool: string): boolean {
  const name = tool.toLowerCase();
  const removes = (rule: ToolRule) => !rule.allow && !rule.ask && !rule.within && !isScoped(rule);
  const since = own.findLastIndex((rule) => removes(rule) && concerns(rule, name)) + 1;
  const couldRead = (part: string) => {
    const withoutItsCaps = own.filter(({ within, from }) => !within || from !== part);
    return ruleOn(withoutItsCaps, "read", (rule) => !isScoped(rule)).verdict === "allow";
  };
  return own
    .slice(since)
    .some(({ allow, ask, patterns, from, switchesOn, searchesWith }) =>
      allow || ask
        ? patterns.includes(name)
        : switchesOn?.includes(name) || (searchesWith?.includes(name) && couldRead(from)),
    );
}

/** Whether the lists hold anything back. */
export const narrows = (lists: readonly ToolRules[]): boolean =>
  lists.some(
    (list) =>
      list.some((rule) => !rule.allow) ||
      !(startsOpen(list) || list.some((rule) => rule.allow && !rule.scope && rule.patterns.includes("*"))),
  );

/** `lists` and `more`, with each list once and the role's own still first. */
export function narrowed([own = [], ...others]: readonly ToolRules[], more: readonly ToolRules[]): ToolRules[] {
  const distinct = new Map([...others, ...more].map((list) => [JSON.stringify(list), list]));
  distinct.delete(JSON.stringify(own));
  return [own, ...distinct.values()];
}
