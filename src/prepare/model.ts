// From what a role says about its model to one that is available.

import { THINKING_LEVELS, type Thinking } from "../role/schema.ts";
import { didYouMean, nearest, type Place, type Problem, RoleError, warning } from "../util/errors.ts";

export interface ModelChoice {
  /** `provider/id`. Absent: the current model. */
  model?: string;
  thinking?: Thinking;
}

/** The first of `wanted` that is among `available`, which lists the current provider's models first. */
export function chooseModel(
  wanted: readonly string[],
  aliases: ReadonlyMap<string, string[]>,
  available: readonly string[],
  place: Place | undefined,
  warnings: Problem[],
): ModelChoice {
  const missing: string[] = [];
  const tried = new Set<string>();
  const choose = (written: string): ModelChoice | undefined => {
    const [name, thinking] = splitThinking(written);
    if (name === "inherit") return { thinking };
    const alias = tried.has(name) ? undefined : aliases.get(name);
    tried.add(name);
    if (alias) {
      const choice = first(alias);
      return choice && { ...choice, thinking: thinking ?? choice.thinking };
    }
    // An id may end in something that looks like a thinking level.
    const whole = thinking && exact(written.toLowerCase(), available);
    if (whole) return { model: whole };
    const model = exact(name, available) ?? loose(name, available);
    if (!model) missing.push(name);
    return model ? { model, thinking } : undefined;
  };
  const first = (list: readonly string[]) =>
    list.reduce<ModelChoice | undefined>((found, item) => found ?? choose(item), undefined);

  const choice = first(wanted);
  if (choice || !missing.length) return choice ?? {};
  const named = missing.find((name) => name.includes("/"));
  if (named) {
    const wayOut = didYouMean(nearest(named, available)) || " Log in to its provider, or change `model`.";
    throw new RoleError("UNKNOWN_MODEL", `the model ${missing.join(" or ")} is not available.${wayOut}`, place);
  }
  warnings.push(
    warning(
      "UNKNOWN_MODEL",
      `no available model matches "${missing.join('" or "')}", so the current one stays.`,
      place,
    ),
  );
  return {};
}

function splitThinking(written: string): [name: string, thinking?: Thinking] {
  const name = written.trim().toLowerCase();
  const level = THINKING_LEVELS.find((candidate) => name.endsWith(`:${candidate}`));
  return level ? [name.slice(0, -level.length - 1), level] : [name];
}

const idOf = (model: string): string => model.slice(model.indexOf("/") + 1).toLowerCase();

const exact = (name: string, available: readonly string[]): string | undefined =>
  available.find((model) => model.toLowerCase() === name) ?? available.find((model) => idOf(model) === name);

/** `sonnet`, or Copilot's `Claude Sonnet 4.5 (copilot)`: the newest match of the first provider that has one. */
function loose(name: string, available: readonly string[]): string | undefined {
  if (name.includes("/")) return undefined;
  const words = (text: string) =>
    `-${text
      .replace(/\(.*\)/, "")
      .trim()
      .replace(/[^a-z0-9]+/g, "-")}-`;
  const fits = available.filter((model) => words(idOf(model)).includes(words(name)));
  const provider = fits[0]?.split("/")[0];
  const version = (model: string) =>
    idOf(model)
      .replace(/-?\d{8}$/, "")
      .match(/\d+/g)
      ?.join(".") ?? "";
  return fits
    .filter((model) => model.startsWith(`${provider}/`))
    .sort((a, b) => version(b).localeCompare(version(a), "en", { numeric: true }) || a.length - b.length)[0];
}
