// OpenCode's agents: version 1's `tools` and `permission` maps, and version 2's `permissions` list. All three are
// read into one ordered list of permissions, which opencode-rules.ts turns into tool rules.
import { isRecord } from "../../util/text.ts";
import { itemsOf } from "../selectors.ts";
import { SEARCH_TOOLS } from "../tools.ts";
import {
  type Dialect,
  type Effect,
  isOurSyntax,
  mapOf,
  type Output,
  plainItems,
  type Row,
  switchedOff,
  thinkingLevel,
  thinkingOf,
  turnLimit,
} from "./dialect.ts";
import { outsideRules, type Permission, toolRules, toolsSwitchedOn } from "./opencode-rules.ts";

const WRITING = ["edit", "write", "patch"];
const isAllowed = ({ effect }: Permission): boolean => effect === "allow";

function permissionOf(action: unknown, resource: unknown, effect: unknown, out: Output): Permission {
  const word = typeof effect === "boolean" ? (effect ? "allow" : "deny") : String(effect).toLowerCase();
  const known = (["allow", "ask", "deny"] satisfies Effect[]).find((candidate) => candidate === word);
  if (typeof action !== "string" || typeof resource !== "string" || !action || !resource) {
    return out.refuse("needs an action, a resource and an effect in each rule");
  }
  if (!known) return out.refuse(`must say allow, ask or deny for "${action}"`);
  // To OpenCode such a name matches nothing, so the limit that its author meant would be lost.
  if (known !== "allow" && (isOurSyntax(action.replace(/^\?/, "x")) || /[\s,()]/.test(action))) {
    out.refuse(`has "${action}", which is not one tool's name or wildcard. Give each tool an entry of its own`);
  }
  const squeeze = (text: string) => text.replace(/\*+/g, "*");
  return { action: squeeze(action.toLowerCase()), resource: squeeze(resource), effect: known };
}

/** The last match wins, so a late `"*": allow` undoes the limits above it. Nobody means that, and it is read first. */
function inOrder(map: Record<string, unknown>, out: Output): [string, unknown][] {
  const entries = Object.entries(map);
  const allows = (value: unknown) => /^(allow|true|yes|on)$/i.test(String(value));
  const index = entries.findIndex(([key, value]) => key === "*" && allows(value));
  if (entries.slice(0, Math.max(index, 0)).every(([, value]) => allows(value))) return entries;
  out.warn("TOOL_REMOVED", 'allows "*" below other entries. In OpenCode that undoes them, but here they hold');
  return [...entries.splice(index, 1), ...entries];
}

/** The `tools` map. */
export const toolSwitches: Row = (value, out) => {
  const entriesOf = (item: unknown): [string, unknown][] =>
    isRecord(item) ? inOrder(item, out) : plainItems(item, out).map((name) => [name, true]);
  const entries = [value].flat().flatMap(entriesOf);
  const written = entries.map(([name, on]) => permissionOf(name, "*", out.flag(on), out));
  // `edit`, `write` and `patch` are one switch, which stands where the first does and is set by the last.
  const merged = new Map(written.map((entry) => [WRITING.includes(entry.action) ? "edit" : entry.action, entry]));
  const switches = [...merged].map(([action, entry]) => ({ ...entry, action }));
  const rules = toolRules(switches, out);

  const startsFromNothing = switches.some(({ action, effect }) => action === "*" && effect === "deny");
  const onlyAllows = written.every(isAllowed);
  if (startsFromNothing || onlyAllows || Array.isArray(value)) out.grant(rules);
  else {
    out.restrict(rules);
    out.switchOn(toolsSwitchedOn(switches));
  }
  if (onlyAllows && !merged.has("*")) {
    out.warn("TOOL_REMOVED", 'gives only the tools that it names. To keep the others as OpenCode does, add "*": true');
  }
  const undone = written.filter(({ action, effect }) => ["edit", "write"].includes(action) && effect === "deny");
  if (undone.length && merged.get("edit")?.effect === "allow") {
    out.restrict(toolRules(undone, out, { eachToolAlone: true }));
    out.warn("TOOL_REMOVED", `keeps ${undone[0]?.action} off, though in OpenCode the later true switches it on again`);
  }
};

function permissionsIn(value: unknown, out: Output): Permission[] {
  if (Array.isArray(value)) {
    return value.map(mapOf).map(({ action, resource, effect }) => permissionOf(action, resource, effect, out));
  }
  if (!value) out.refuse("must be an indented map of tool: allow, ask or deny");
  return inOrder(isRecord(value) ? value : { "*": value }, out).flatMap(([action, effects]) => {
    const byResource = inOrder(isRecord(effects) ? effects : { "*": effects }, out);
    return byResource.map(([resource, effect]) => permissionOf(action, resource, effect, out));
  });
}

const permission: Row = (value, out) => {
  const permissions = permissionsIn(value, out);
  // `edit` covers writing. pi-subagents has the same key with `write` apart, so beside `edit` both must hold.
  const hasEdit = permissions.some(({ action }) => action === "edit");
  const apart = permissions.filter(({ action }) => hasEdit && ["write", "patch"].includes(action));
  const others = permissions.filter((entry) => !apart.includes(entry));
  out.restrict(toolRules(others, out));
  out.restrict(toolRules(apart, out, { eachToolAlone: true }));
  const outrun = apart.find(isAllowed) && others.some((entry) => entry.action === "edit" && !isAllowed(entry));
  if (outrun) out.warn("TOOL_REMOVED", "holds write to its rules for edit too, as in OpenCode");
  out.restrict(outsideRules(permissions, out));
  // Pi has its search tools off, and OpenCode has not. An override, which only takes away, switches nothing on.
  if (out.file) out.searchWith(toolsSwitchedOn(permissions).filter((tool) => SEARCH_TOOLS.includes(tool)));

  const switchedOffHere = ({ action, effect }: Permission) =>
    effect !== "deny" && mapOf(out.header.tools)[action] === false;
  const lost = permissions.find(switchedOffHere);
  if (lost) out.warn("TOOL_REMOVED", `cannot give back ${lost.action}, which \`tools\` switches off`);
};

/** `provider/id#high` as `provider/id:high`. Any value that has no variant stays as it is. */
export function withoutVariant(value: unknown, out: Output): unknown {
  const isText = [value].flat().every((item) => typeof item === "string");
  if (!isText || !String(value).includes("#")) return value;
  return itemsOf(value).map((written) => {
    const [model = "", variant] = written.split("#");
    const level = thinkingOf(variant);
    if (variant && !level)
      out.warn("UNKNOWN_MODEL", `has the variant "${variant}", which is no thinking level of Pi's`);
    return level ? `${model}:${level}` : model;
  });
}

const disabled: Row = (value, out) => value !== null && out.flag(value) && switchedOff(out);

export const opencode: Dialect = {
  restrictions: { permission, permissions: permission },
  keys: { disable: disabled, disabled, variant: thinkingLevel, steps: turnLimit, maxSteps: turnLimit },
  ignored: ["mode", "hidden", "temperature", "top_p", "prompt", "system", "options", "request"],
};
