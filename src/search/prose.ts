// A skill as search sees it.
import { attempt, RoleError } from "../util/errors.ts";
import { readText } from "../util/text.ts";
import type { Described } from "./rank.ts";

export interface SearchableSkill extends Described {
  filePath: string;
  disableModelInvocation?: boolean;
}

const LENGTH = 8000;

/** The start of a skill's prose, without its header, code and links. */
export function proseOf({ filePath }: SearchableSkill): string {
  const text = attempt(() => readText(filePath));
  if (text instanceof RoleError) return "";
  return text
    .slice(0, 4 * LENGTH)
    .replace(/^---\n[\s\S]*?\n---|```[\s\S]*?```|https?:\/\/\S+/g, "")
    .slice(0, LENGTH);
}

/** Makes something of the skills that the model may see, once for each array of installed skills. */
export function perCatalogue<T>(make: (skills: SearchableSkill[]) => T): (installed: readonly SearchableSkill[]) => T {
  const made = new WeakMap<object, T>();
  return (installed) => {
    const value = made.get(installed) ?? make(installed.filter((skill) => !skill.disableModelInvocation));
    made.set(installed, value);
    return value;
  };
}
