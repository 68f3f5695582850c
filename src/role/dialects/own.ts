// Our own keys. Most are their field as written; `tools` and `model` are also other tools' keys, in other forms.
import { Value } from "@sinclair/typebox/value";
import { isRecord } from "../../util/text.ts";
import { FIELD_NAMES, FIELDS, type Field } from "../fields.ts";
import { validate } from "../schema.ts";
import { itemsOf } from "../selectors.ts";
import { parseTools, READING_TOOLS } from "../tools.ts";
import { withClaudeScopes } from "./claude.ts";
import { isCopilotFile, withToolSets } from "./copilot.ts";
import { asNumber, type Dialect, keepOnly, plainItems, type Row, turnLimit } from "./dialect.ts";
import { toolSwitches, withoutVariant } from "./opencode.ts";
import { withBuiltInsForAll } from "./subagents.ts";

const field =
  (name: Field): Row =>
  (value, out) =>
    out.set(name, value);

/** For a field that limits nothing, under a key that files have long used for other things. */
const ifValid =
  (name: Field): Row =>
  (value, out) => {
    if (Value.Check(FIELDS[name].schema, value)) out.set(name, value);
    else if (value !== null) out.warn("UNKNOWN_KEY", `is ignored, because it is not ${FIELDS[name].mustBe}`);
  };

/** `90`, `90s`, `5m` or `1h`. */
function inSeconds(value: unknown): unknown {
  const [, number, unit = "s"] =
    /^([\d.]+) *(?:(s|m|h)(?:ec(?:ond)?s?|in(?:ute)?s?|ours?)?)?$/.exec(String(value)) ?? [];
  return number ? Number(number) * ({ s: 1, m: 60, h: 3600 }[unit] ?? 1) || null : value;
}

const tools: Row = (value, out) => {
  if ([value].flat().some(isRecord)) return toolSwitches(value, out);
  validate("tools", FIELDS.tools, value, out.origin);
  const items = withBuiltInsForAll(itemsOf(value));
  const rules = parseTools(items, out.origin, out.warnings, withClaudeScopes);
  out.grant(isCopilotFile(out) ? withToolSets(rules) : rules);
};

export const own: Dialect = {
  keys: {
    // The name is found before the header is parsed.
    name: () => {},
    ...Object.fromEntries(FIELD_NAMES.map((name) => [name, field(name)])),
    model: (value, out) => out.set("model", withoutVariant(value, out)),
    thinking: (value, out) => out.set("thinking", value === false ? "off" : value),
    maxTurns: turnLimit,
    timeout: (value, out) => out.set("timeout", inSeconds(value)),
    maxCost: (value, out) => out.set("maxCost", asNumber(typeof value === "string" ? value.replace(/^\$/, "") : value)),
    isolation: (value, out) => out.set("isolation", /^(off|no|false)$/i.test(String(value)) ? "none" : value),
    background: ifValid("background"),
    handoffs: ifValid("handoffs"),
  },
  restrictions: {
    roles: field("roles"),
    tools,
    allowedTools: (value, out) => tools(isRecord(value) ? value : plainItems(value, out), out),
    readonly: (value, out) => out.flag(value) && keepOnly(READING_TOOLS, out),
    sandboxMode: (value, out) => /^read.?only$/i.test(String(value)) && keepOnly(READING_TOOLS, out),
  },
  // Ordinary words in anybody's header, each one slip away from a key.
  ignored: ["role", "rules", "date", "group"],
};
