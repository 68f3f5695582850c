// One table from the keys of every agent-file format that we read to our own fields. Tool names are in tools.ts.
import { type Place, type Problem, RoleError, typoOf, warning } from "../util/errors.ts";
import { isRecord } from "../util/text.ts";
import { FIELD_NAMES, type Field } from "./fields.ts";
import { THINKING_LEVELS } from "./schema.ts";
import { itemsOf } from "./selectors.ts";

type Data = Record<string, unknown>;

/** What a row of the table may do with its key's value. */
interface Output {
  /** The whole header, by plain key, for keys whose meaning depends on another. */
  header: Data;
  set(field: Field, value: unknown): void;
  /** Sets a field unless the file sets it under another key. */
  suggest(field: Field, value: unknown): void;
  /** Takes tools away, after whatever `tools` grants. */
  deny(tools: string[]): void;
  /** Takes tools away because the file restricts them in a way that we cannot enforce. */
  remove(tools: string[]): void;
  /** Takes extensions away, after whatever `extensions` selects. */
  exclude(extensions: string[]): void;
  cap(tools: string[]): void;
  flag(value: unknown): boolean;
  refuse(reason: string): never;
}
type Row = (value: unknown, out: Output) => void;

/** `disallowed_tools`, `Disallowed-Tools` and `disallowedTools` are one key. */
export const plainKey = (key: string): string => key.toLowerCase().replace(/[-_\s]/g, "");

const CHANGING = ["group:write", "group:shell", "group:mcp"];
const DELEGATING = ["delegate", "subagent", "agent"];
const mapOf = (value: unknown): Data => (isRecord(value) ? value : {});
const defined = (data: Data): Data => Object.fromEntries(Object.entries(data).filter(([, value]) => value != null));
const field =
  (name: Field): Row =>
  (value, out) =>
    out.set(name, value);

/** OpenCode switches tools with a map. Beside a `false`, a `true` only repeats its default, unless `*` is off. */
const tools: Row = (value, out) => {
  const items = [value].flat();
  if (!items.some(isRecord)) return out.set("tools", value);
  const switches = items.flatMap((item) =>
    isRecord(item)
      ? Object.entries(item).map(([name, on]) => ({ name, on: out.flag(on) }))
      : [{ name: String(item), on: true }],
  );
  const off = switches.filter(({ on }) => !on).map(({ name }) => name);
  const kept = off.length && !off.includes("*") && isRecord(value) ? switches.filter(({ on }) => !on) : switches;
  out.set(
    "tools",
    kept.map(({ name, on }) => (on ? name : `!${name}`)),
  );
};

const denied: Row = (value, out) => {
  if ([value].flat().some(isRecord)) out.refuse("must be a list of tools");
  out.deny(itemsOf(value).filter((name) => !/^(none|false)$/i.test(name)));
};

const readOnly = (out: Output): void => {
  // A pattern, so that it permits the reading tools without switching any on.
  if (!("tools" in out.header)) out.cap(["{read,grep,find,ls,web_search,web_fetch}"]);
  out.deny(CHANGING);
};

const PERMISSION_TOOLS = new Map([
  ["edit", ["group:write"]],
  ["external_directory", ["group:read", "group:write", "group:shell"]],
]);

const permission: Row = (value, out) => {
  if (!value || Array.isArray(value)) out.refuse("must be an indented map of tool: allow, ask or deny");
  const rules = Object.entries(isRecord(value) ? value : { "*": value });
  const allows = (rule: unknown): boolean =>
    isRecord(rule) ? Object.values(rule).every(allows) : rule === "allow" || rule === true;
  const toolsOf = (name: string): string[] => PERMISSION_TOOLS.get(name) ?? [name];
  for (const [name, rule] of rules) {
    // Asking before leaving the project is OpenCode's default, not a restriction that the author added.
    if (allows(rule) || (name === "external_directory" && rule === "ask")) continue;
    if (name === "*" && !("tools" in out.header)) {
      out.set(
        "tools",
        rules.flatMap(([other, its]) => (allows(its) && other !== "external_directory" ? toolsOf(other) : [])),
      );
    } else if (isRecord(rule) || name === "external_directory") out.remove(toolsOf(name));
    else out.deny(toolsOf(name));
  }
};

const limitsDelegation: Row = (value, out) => {
  if (!itemsOf(value).some((name) => ["*", "all", "true"].includes(name))) out.remove(DELEGATING);
};

/** A role-x lens spreads over several top-level keys; they count only in a file that looks like one. */
const roleX: Row = (_value, out) => {
  const { signals, threshold, status, defaultmode, qualitybar } = out.header;
  const kinds = (data: Data): Data =>
    defined({
      keywords: data.prompt_keywords,
      paths: data.paths,
      branches: data.branch_patterns,
      labels: data.linear_labels,
    });
  // An item such as `Tests: none fail` is a map to YAML.
  const line = (item: unknown) => (isRecord(item) ? Object.entries(item).map((pair) => pair.join(": ")) : String(item));
  const lens = {
    ...kinds(mapOf(signals)),
    weights: kinds(mapOf(mapOf(signals).weights)),
    threshold: threshold ?? mapOf(signals).threshold ?? 2,
    status: (status ?? "active") === "active" ? "active" : "candidate",
    mode: defaultmode,
    checklist: [qualitybar ?? []].flat().flatMap(line),
  };
  out.suggest("lens", defined(lens));
};

const disabled = (out: Output): never => out.refuse("switches this role off. Remove that line to use it");

/** Keys that limit tools. Losing one to a typo or a damaged header would widen access. */
const RESTRICTIONS: Record<string, Row> = {
  tools,
  allowedTools: tools,
  disallowedTools: denied,
  excludeTools: denied,
  readonly: (value, out) => out.flag(value) && readOnly(out),
  permission,
  permissions: permission,
  permissionMode: (value, out) => value === "plan" && readOnly(out),
  roles: field("roles"),
  extends: (value, out) =>
    out.set(
      "roles",
      itemsOf(value).filter((name) => name !== "_meta"),
    ),
};

const KEYS = new Map<string, Row>(
  Object.entries({
    // The name is found before the header is parsed.
    name: () => {},
    ...Object.fromEntries(FIELD_NAMES.map((name) => [plainKey(name), field(name)])),
    ...Object.fromEntries(Object.entries(RESTRICTIONS).map(([key, row]) => [plainKey(key), row])),
    thinking: (value, out) => out.set("thinking", value === false ? "off" : value),
    // pi-subagents and @tintinweb/pi-subagents
    skill: field("skills"),
    inheritskills: (value, out) => {
      if (typeof value !== "boolean") out.suggest("skills", value);
      else if (value) out.suggest("skills", "*");
    },
    inheritextensions: field("extensions"),
    excludeextensions: (value, out) => out.exclude(itemsOf(value)),
    isolated: (value, out) => out.flag(value) && out.exclude(["*"]),
    promptmode: field("systemPromptMode"),
    inheritprojectcontext: (value, out) => value === false && out.suggest("contextFiles", "none"),
    launcher: (value, out) => value && out.remove(CHANGING),
    allowedagents: limitsDelegation,
    allowedsubagents: limitsDelegation,
    enabled: (value, out) => value === false && disabled(out),
    // Claude Code
    effort: (value, out) => THINKING_LEVELS.some((level) => level === value) && out.suggest("thinking", value),
    hooks: (value, out) => {
      const guards = [mapOf(value).PreToolUse ?? []].flat().map((hook) => String(mapOf(hook).matcher || "*"));
      if (guards.length) out.remove(guards.flatMap((matcher) => matcher.replaceAll(".*", "*").split("|")));
    },
    // OpenCode and Copilot
    disable: (value, out) => value === true && disabled(out),
    agents: limitsDelegation,
    // role-x
    signals: roleX,
    qualitybar: roleX,
    contextloaders: (value, out) => {
      for (const name of ["files", "skills"] as const) if (mapOf(value)[name]) out.suggest(name, mapOf(value)[name]);
    },
  } satisfies Record<string, Row>),
);

export const isKnownKey = (key: string): boolean => KEYS.has(plainKey(key));
export const isRestriction = (key: string): boolean =>
  Object.keys(RESTRICTIONS).some((known) => plainKey(known) === plainKey(key));

export function refuseTypo(key: string, place: Place): void {
  // `role` and `rules` are ordinary keys in other tools' files.
  if (isKnownKey(key) || /^(role|rules)$/i.test(key)) return;
  const meant = typoOf(plainKey(key), Object.keys(RESTRICTIONS));
  if (meant) throw new RoleError("INVALID_ROLE", `unknown key \`${key}\`. Did you mean \`${meant}\`?`, place);
}

export interface Translation {
  fields: Map<Field, { value: unknown; place: Place }>;
  denials: { field: "tools" | "extensions"; names: string[]; place: Place; isCap?: true }[];
  warnings: Problem[];
}

/** Turns a header in any dialect into our fields, which are not validated yet. */
export function translate(data: Data, placeOf: (key: string) => Place): Translation {
  const header = Object.fromEntries(Object.entries(data).map(([key, value]) => [plainKey(key), value]));
  const result: Translation = { fields: new Map(), denials: [], warnings: [] };
  const suggested: Translation["fields"] = new Map();
  for (const [key, value] of Object.entries(data)) {
    const place = placeOf(key);
    refuseTypo(key, place);
    const out: Output = {
      header,
      set(name, to) {
        if (result.fields.has(name)) out.refuse(`sets \`${name}\` a second time. Keep one of the two`);
        result.fields.set(name, { value: to, place });
      },
      suggest: (name, to) => void suggested.set(name, { value: to, place }),
      deny(names) {
        const tools = names.map((name) => (/^bash$/i.test(name) ? "group:shell" : name.trim()));
        if (tools.length) result.denials.push({ field: "tools", names: tools, place });
      },
      cap: (names) => void result.denials.push({ field: "tools", names, place, isCap: true }),
      exclude: (names) => names.length && result.denials.push({ field: "extensions", names, place }),
      remove(names) {
        out.deny(names);
        result.warnings.push(
          warning(
            "TOOL_REMOVED",
            `\`${key}\` cannot be enforced, so this role goes without ${names.join(", ")}.`,
            place,
          ),
        );
      },
      flag(on) {
        if (!/^(true|yes|on|false|no|off)$/i.test(String(on))) out.refuse("takes true or false");
        return /^(true|yes|on)$/i.test(String(on));
      },
      refuse(reason) {
        throw new RoleError("INVALID_ROLE", `\`${key}\` ${reason}.`, place);
      },
    };
    KEYS.get(plainKey(key))?.(value, out);
  }
  // `inheritSkills: true` means every skill, also beside a list of some.
  if (header.inheritskills === true && !itemsOf(header.skills).some((item) => /^(!|\*$)/.test(item)))
    result.fields.delete("skills");
  return { ...result, fields: new Map([...suggested, ...result.fields]) };
}

/** Roles that are a folder: the file with the text, the JSON file beside it, and that file as a header. */
export const FOLDER_FORMATS = [
  {
    text: "role.md",
    config: "kit.json",
    configRequired: false,
    header: ({ about, assets, tools: kitTools, ...rest }: Data): Data =>
      defined({
        ...rest,
        description: about,
        files: assets,
        model: rest.model || undefined,
        gate: rest.gate || undefined,
        tools: Array.isArray(kitTools) && !kitTools.length ? undefined : kitTools,
      }),
  },
  {
    text: "SOUL.md",
    config: "role.json",
    configRequired: true,
    header: ({ slug, name: _title, description, requiredSkills, parameters, ...rest }: Data): Data => {
      const english = (text: unknown): unknown => (isRecord(text) ? (text.en ?? Object.values(text)[0]) : text);
      const skills = [requiredSkills ?? []].flat().map(mapOf);
      const declared = [parameters ?? []]
        .flat()
        .map(mapOf)
        .map((parameter) => {
          const fallback =
            parameter.default ?? parameter.defaultValue ?? (parameter.required === false ? "" : undefined);
          return [
            parameter.key ?? parameter.name,
            defined({ default: fallback, description: english(parameter.description ?? parameter.label) }),
          ];
        });
      return defined({
        ...Object.fromEntries(Object.entries(rest).filter(([key]) => isRestriction(key))),
        name: slug,
        description: english(description),
        skills: skills.length ? skills.map((skill) => skill.skillSlug) : undefined,
        requires: { skills: skills.filter((skill) => skill.required).map((skill) => skill.skillSlug) },
        parameters: Object.fromEntries(declared),
      });
    },
  },
];
export type FolderFormat = (typeof FOLDER_FORMATS)[number];
