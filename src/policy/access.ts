// What lists of rules come to for one tool, as a short ordered list of its own. `show` prints it, and `compare`
// lays two of them over each other. For `edit(docs/**)` under the ceiling `edit, !edit(docs/old/**)` it is:
// deny anything; allow docs/**; deny docs/old/**.
import { SANDBOX, type ToolRule, writeRule } from "../role/rules.ts";
import { ROLE_TOOLS } from "../role/tools.ts";
import {
  afterRule,
  capped,
  concerns,
  isNamed,
  isScoped,
  permits,
  type Ruling,
  startOf,
  strictest,
  type ToolFacts,
  type ToolRules,
  withCaps,
  withCompanion,
} from "./policy.ts";
import { areDisjoint, covers, type Scope } from "./scopes.ts";

/** The calls that fit all of `scopes`; with none, every call. */
export interface Region {
  scopes: Scope[];
}

/** The last region that a call is in decides it. The first has no scopes. */
export type Regions = (Region & Ruling)[];

export interface ToolAccess {
  name: string;
  /** The part that gave it. */
  from: string;
  /** Absent when every call runs unasked. Otherwise the scopes that do so without exception. */
  scopes?: string[];
  /** Present if some calls are asked about or a scope is denied: all the rules, as a user would write them. */
  rules?: string[];
}

export const contains = (wide: Region, narrow: Region): boolean =>
  wide.scopes.every((outer) => narrow.scopes.some((inner) => covers(outer, inner)));

const overlaps = (a: Region, b: Region): boolean => !a.scopes.some((x) => b.scopes.some((y) => areDisjoint(x, y)));

/** Every overlap of a region of `a` with one of `b` that can decide a call, in an order in which the last still wins. */
export function overlay<A extends Region, B extends Region>(a: A[], b: B[]): (Region & { a: A; b: B })[] {
  const pairs = a.flatMap((x) =>
    b
      .filter((y) => overlaps(x, y))
      .map((y) => {
        const scopes = contains(y, x) ? x.scopes : contains(x, y) ? y.scopes : [...x.scopes, ...y.scopes];
        return { scopes, a: x, b: y };
      }),
  );
  return withoutHidden(pairs);
}

const withoutHidden = <T extends Region>(regions: T[]): T[] =>
  regions.filter((region, index) => !regions.some((later, at) => at > index && contains(later, region)));

/** Drops each region whose calls would get the same verdict without it. */
function simplify(regions: Regions): Regions {
  const kept: Regions = [];
  for (const region of withoutHidden(regions)) {
    const from = kept.findLastIndex((earlier) => contains(earlier, region));
    const changes = (earlier: Regions[number]) => earlier.verdict !== region.verdict && overlaps(earlier, region);
    if (from < 0 || kept.slice(from).some(changes)) kept.push(region);
  }
  return kept;
}

const intersect = (a: Regions, b: Regions): Regions =>
  simplify(overlay(a, b).map((pair) => ({ ...strictest([pair.a, pair.b]), scopes: pair.scopes })));

/** `counts` leaves rules out. */
export function regionsOf(list: ToolRules, tool: string, counts: (rule: ToolRule) => boolean = () => true): Regions {
  let regions: Regions = [{ ...startOf(list), scopes: [] }];
  for (const rule of list) {
    if (rule.within) {
      const inner = regionsOf(rule.within, tool, counts).map((region) => capped(region, rule));
      regions = intersect(regions, inner);
    } else if (concerns(rule, tool) && counts(rule)) regions = withRule(regions, rule, tool);
  }
  return simplify(regions);
}

function withRule(regions: Regions, rule: ToolRule, tool: string): Regions {
  const scope = { text: rule.scope ?? "", isCommand: tool === "bash", wildcard: rule.wildcard, literal: rule.literal };
  const scopes = isScoped(rule) ? [scope] : [];
  if (rule.answers || rule.scope === SANDBOX) {
    // These two depend on the verdict before them.
    const sides = [
      { scopes: [], fits: false },
      { scopes, fits: true },
    ];
    return overlay(regions, sides).map(({ a, b, scopes }) => ({ ...(b.fits ? afterRule(a, rule) : a), scopes }));
  }
  const [only, second] = regions;
  // The first part to give all of a tool keeps the credit for it.
  if (rule.allow && !second && only?.verdict === "allow" && only.rule?.patterns.includes(tool)) return regions;
  const region = { ...afterRule({ verdict: "deny" }, rule), scopes };
  return scopes.length ? [...regions, region] : [region];
}

export const combine = (each: Regions[]): Regions =>
  each.length ? each.reduce(intersect) : [{ verdict: "allow", scopes: [] }];

export const regionsUnder = (lists: readonly ToolRules[], tool: string, tools: readonly ToolFacts[]): Regions =>
  combine(
    lists.map((list) =>
      regionsOf(
        withCompanion(list, tool, () => tools),
        tool.toLowerCase(),
      ),
    ),
  );

export function writeRegion(tool: string, { verdict, scopes }: Regions[number]): string {
  const texts = [...scopes.map(({ text }) => text), ...(verdict === "sandbox" ? [SANDBOX] : [])];
  return writeRule({
    text: tool,
    allow: verdict === "allow" || verdict === "sandbox",
    ask: verdict === "ask" || undefined,
    scope: texts.join(" & ") || undefined,
  });
}

function accessTo(name: string, lists: readonly ToolRules[], tools: readonly ToolFacts[]): ToolAccess | undefined {
  const regions = regionsUnder(lists, name, tools).filter(({ verdict, scopes }) => scopes.length || verdict !== "deny");
  if (regions.every(({ verdict }) => verdict === "deny")) return undefined;
  const own = lists[0] ?? [];
  const giver = regionsOf(own, name.toLowerCase()).find(({ verdict }) => verdict !== "deny")?.rule;
  const from = (giver && !giver.within ? giver.from : own.find(({ allow }) => allow)?.from) || own[0]?.from || "Pi";

  const written = regions.map((region) => writeRegion(name, region));
  if (written.join() === name) return { name, from, scopes: undefined };
  const lastException = regions.findLastIndex(({ verdict }) => verdict === "deny" || verdict === "ask");
  const scopes = written.slice(lastException + 1).map((rule) => rule.slice(name.length + 1, -1));
  return lastException < 0 ? { name, from, scopes } : { name, from, scopes, rules: written };
}

/** The tools, other than our own three, that the lists permit and that are on already or that the role switches on. */
export function workingTools(lists: readonly ToolRules[], tools: readonly ToolFacts[]): ToolAccess[] {
  return tools
    .filter(({ name, on }) => !ROLE_TOOLS.includes(name) && (on || isNamed(lists, name)))
    .filter(({ name }) => permits(lists, name, () => tools))
    .flatMap(({ name }) => accessTo(name, lists, tools) ?? []);
}

export const writeAccess = ({ name, scopes, rules }: ToolAccess): string[] =>
  rules ?? scopes?.map((scope) => `${name}(${scope})`) ?? [name];

/** Whether `list` scopes `read`, asks about it, or takes it away by name. */
export function holdsReadBack(list: ToolRules): boolean {
  const [all, exception] = regionsOf(list, "read");
  const isMentioned = withCaps(list).some((rule) =>
    rule.ask ? concerns(rule, "read") : rule.patterns.includes("read"),
  );
  return Boolean(exception) || all?.verdict === "ask" || (all?.verdict === "deny" && isMentioned);
}
