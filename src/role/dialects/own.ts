// Our own keys. Most are their field as written; `tools` and `model` are also other tools' keys, in other forms.
import { isRecord } from "../../util/text.ts";
import { FIELD_NAMES, FIELDS, type Field } from "../fields.ts";
import { validate } from "../schema.ts";
import { itemsOf } from "../selectors.ts";
import { parseTools, READING_TOOLS } from "../tools.ts";
import { withClaudeScopes } from "./claude.ts";
import { isCopilotFile, withToolSets } from "./copilot.ts";
import { type Dialect, keepOnly, plainItems, type Row } from "./dialect.ts";
import { toolSwitches, withoutVariant } from "./opencode.ts";
import { withBuiltInsForAll } from "./subagents.ts";

const field =
  (name: Field): Row =>
  (value, out) =>
    out.set(name, value);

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
  },
  restrictions: {
    roles: field("roles"),
    tools,
    allowedTools: (value, out) => tools(isRecord(value) ? value : plainItems(value, out), out),
    readonly: (value, out) => out.flag(value) && keepOnly(READING_TOOLS, out),
  },
  // Ordinary words in anybody's header, each one slip away from a key.
  ignored: ["role", "rules", "date", "group"],
};
