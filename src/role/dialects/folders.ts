// Roles that are a folder, with their text in one file and their settings in a JSON file beside it.
import { isRecord } from "../../util/text.ts";
import { type Data, defined, mapOf } from "./dialect.ts";
import { isRestriction } from "./index.ts";

/** Each format: the file with the text, the JSON file beside it, and that file as a header. */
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
