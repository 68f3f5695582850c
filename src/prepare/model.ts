// From what a role says about its model to one that is available.

import { THINKING_LEVELS, type Thinking } from "../role/schema.ts";
import { didYouMean, nearest, type Place, type Problem, RoleError, warning } from "../util/errors.ts";

export interface ModelChoice {
  /** `provider/id`. Absent: the current model. */
  model?: string;
  thinking?: Thinking;
  /** The other available entries of a list, for when this model fails. */
  fallbackModels?: string[];
}

interface Models {
  /** The current provider's first. */
  models: readonly string[];
  currentModel?: string;
  aliases: ReadonlyMap<string, string[]>;
}

/** The first of `wanted` that is available. */
export function chooseModel(
  wanted: readonly string[],
  { models: available, currentModel, aliases }: Models,
  place: Place | undefined,
  warnings: Problem[],
): ModelChoice {
  const missing: string[] = [];
  const tried = new Set<string>();
  const choose = (written: string): ModelChoice[] => {
    const [name, thinking] = splitThinking(written);
    if (name === "inherit") return [{ thinking }];
    const alias = tried.has(name) ? undefined : aliases.get(name);
    tried.add(name);
    if (alias) return alias.flatMap(choose).map((choice) => ({ ...choice, thinking: thinking ?? choice.thinking }));
    // An id may end in something that looks like a thinking level.
    const whole = thinking && exact(written.toLowerCase(), available);
    if (whole) return [{ model: whole }];
    const model = exact(name, available) ?? loose(name, available, currentModel);
    if (!model) missing.push(name);
    return model ? [{ model, thinking }] : [];
  };

  const [choice, ...others] = wanted.flatMap(choose);
  const fallbacks = new Set(others.flatMap(({ model = currentModel }) => model ?? []));
  fallbacks.delete(choice?.model ?? currentModel ?? "");
  if (choice) return fallbacks.size ? { ...choice, fallbackModels: [...fallbacks] } : choice;
  if (!missing.length) return {};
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

const providerOf = (model = ""): string | undefined => model.split("/")[0];
const idOf = (model: string): string => model.slice(model.indexOf("/") + 1).toLowerCase();

const exact = (name: string, available: readonly string[]): string | undefined =>
  available.find((model) => model.toLowerCase() === name) ?? available.find((model) => idOf(model) === name);

/** `eu` for Bedrock's `eu.anthropic.claude-sonnet-4-6`. */
const regionOf = (model = ""): string | undefined => /^(global|apac|us-gov|[a-z]{2})\.(?=[a-z])/.exec(idOf(model))?.[1];

/**
 * `sonnet`, or Copilot's `Claude Sonnet 4.5 (copilot)`: the current model if it fits, or else the newest match of the
 * first provider that has one. A region is where the user's code may go, so there is no match outside it.
 */
function loose(name: string, available: readonly string[], current?: string): string | undefined {
  if (name.includes("/")) return undefined;
  const words = (text: string) =>
    `-${text
      .replace(/\(.*\)/, "")
      .trim()
      .replace(/[^a-z0-9]+/g, "-")}-`;
  const region = regionOf(current);
  const isNear = (model: string) =>
    !region || (regionOf(model) === region && providerOf(model) === providerOf(current));
  const fits = available.filter((model) => words(idOf(model)).includes(words(name)) && isNear(model));
  if (current && fits.includes(current)) return current;
  const provider = providerOf(fits[0]);
  const version = (model: string) =>
    idOf(model)
      .replace(/-?\d{8}$/, "")
      .match(/\d+/g)
      ?.join(".") ?? "";
  return fits
    .filter((model) => model.startsWith(`${provider}/`))
    .sort((a, b) => version(b).localeCompare(version(a), "en", { numeric: true }) || a.length - b.length)[0];
}
