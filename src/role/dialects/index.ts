// Turns a header in any dialect into our fields and tool rules. Each dialect is a table in a file of its own.
import { type Place, RoleError, typoOf, warning } from "../../util/errors.ts";
import type { PatternBudget } from "../../util/patterns.ts";
import type { Field } from "../fields.ts";
import type { Header } from "../role.ts";
import { cap, type ToolRule } from "../rules.ts";
import { itemsOf } from "../selectors.ts";
import { claude } from "./claude.ts";
import { copilot } from "./copilot.ts";
import { type Data, type Dialect, type Output, plainKey, rule, silentRule } from "./dialect.ts";
import { opencode } from "./opencode.ts";
import { own } from "./own.ts";
import { roleX } from "./role-x.ts";
import { roo } from "./roo.ts";
import { piSubagents, tintinweb } from "./subagents.ts";

const DIALECTS: Dialect[] = [own, claude, opencode, copilot, piSubagents, tintinweb, roo, roleX];

const rows = DIALECTS.flatMap(({ keys, restrictions }) => Object.entries({ ...keys, ...restrictions }));
const ROWS = new Map(rows.map(([key, row]) => [plainKey(key), row]));
const SPELLINGS = new Map(rows.map(([key]) => [plainKey(key), key]));
const RESTRICTIONS = DIALECTS.flatMap(({ restrictions = {} }) => Object.keys(restrictions).map(plainKey));
const IGNORED = new Set(DIALECTS.flatMap(({ ignored = [] }) => ignored.map(plainKey)));

export const isKnownKey = (key: string): boolean => ROWS.has(plainKey(key));
export const isRestriction = (key: string): boolean => RESTRICTIONS.includes(plainKey(key));

/** The one of `plainKeys` that an unknown `key` is probably a slip for, as it is spelled in its manual. */
function meantBy(key: string, plainKeys: Iterable<string>): string | undefined {
  if (isKnownKey(key) || IGNORED.has(plainKey(key))) return undefined;
  return SPELLINGS.get(typoOf(plainKey(key), plainKeys) ?? "");
}

const unknownKey = (key: string, meant: string): string => `unknown key \`${key}\`. Did you mean \`${meant}\`?`;

export function refuseTypo(key: string, place: Place): void {
  const meant = meantBy(key, RESTRICTIONS);
  if (meant) throw new RoleError("INVALID_ROLE", unknownKey(key, meant), place);
}

/** The `tools` that the file gives and its `restrictions`, as rules, and the rest as it is written. */
export interface Translation extends Pick<Header, "tools" | "restrictions" | "places" | "warnings"> {
  /** Values for our other fields, not validated yet. */
  fields: Map<Field, { value: unknown; place: Place }>;
}

interface Source {
  /** The role's name. */
  from: string;
  /** The role's file, whose name can tell the dialect. An override in settings has none. */
  file?: string;
  placeOf(key: string): Place;
  patterns: PatternBudget;
}

export function translate(data: Data, { from, file, placeOf, patterns }: Source): Translation {
  const header = Object.fromEntries(Object.entries(data).map(([key, value]) => [plainKey(key), value]));
  const result: Translation = { fields: new Map(), restrictions: {}, places: {}, warnings: [] };
  const suggested: Translation["fields"] = new Map();
  for (const [key, value] of Object.entries(data)) {
    const place = placeOf(key);
    refuseTypo(key, place);
    const meant = meantBy(key, ROWS.keys());
    if (meant) result.warnings.push(warning("UNKNOWN_KEY", unknownKey(key, meant), place));

    const origin = { ...place, from };
    const everything = silentRule("allow", "*", ["*"], origin);
    const append = (field: Field, rules: ToolRule[]): void => {
      if (!rules.length) return;
      patterns.spend(patternsOf(rules), place);
      result.restrictions[field] = [...(result.restrictions[field] ?? []), ...rules];
      result.places[field] ??= place;
    };
    const out: Output = {
      header,
      file,
      origin,
      patterns,
      warnings: result.warnings,
      set(field, to) {
        if (result.fields.has(field)) out.refuse(`sets \`${field}\` a second time. Keep one of the two`);
        result.fields.set(field, { value: to, place });
      },
      suggest: (field, to) => void suggested.set(field, { value: to, place }),
      grant(rules) {
        if (result.tools) out.refuse("sets `tools` a second time. Keep one of the two");
        patterns.spend(patternsOf(rules), place);
        result.tools = rules;
        result.places.tools = place;
      },
      switchOn: (tools) => append("tools", tools.length ? [{ ...cap([everything], origin), switchesOn: tools }] : []),
      searchWith: (tools) =>
        append("tools", tools.length ? [{ ...cap([everything], origin), searchesWith: tools }] : []),
      restrict(rules) {
        if (rules.every(({ allow }) => allow)) return;
        const onlyDenies = rules.every(({ allow, ask }) => !allow && !ask);
        append("tools", onlyDenies ? rules : [cap([everything, ...rules], origin)]);
      },
      remove(tools, inWords) {
        out.restrict([silentRule("deny", inWords, tools, origin)]);
        out.warn("TOOL_REMOVED", `cannot be enforced, so this role goes without ${inWords}`);
      },
      exclude(field, names) {
        const denials = names.map((name) => rule("deny", name, [name.toLowerCase()], origin));
        append(field, denials);
      },
      warn: (code, message) => void result.warnings.push(warning(code, `\`${key}\` ${message}.`, place)),
      flag(on) {
        if (!/^(true|yes|on|false|no|off)$/i.test(String(on))) out.refuse("takes true or false");
        return /^(true|yes|on)$/i.test(String(on));
      },
      refuse(reason) {
        throw new RoleError("INVALID_ROLE", `\`${key}\` ${reason}.`, place);
      },
    };
    ROWS.get(plainKey(key))?.(value, out);
  }
  // `inheritSkills: true` means every skill, also beside a list of some.
  if (header.inheritskills === true && !itemsOf(header.skills).some((item) => /^(!|\*$)/.test(item))) {
    result.fields.delete("skills");
  }
  return { ...result, fields: new Map([...suggested, ...result.fields]) };
}

const patternsOf = (rules: readonly ToolRule[]): string[] =>
  rules.flatMap(({ within, patterns, scope }) => (within ? patternsOf(within) : [...patterns, scope ?? ""]));
