// What to add after one prompt: lenses, reflexes and a hint at hidden skills, within the caps.
import type { Catalog } from "../catalog/catalog.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import { listedSkills } from "../prepare/prepare.ts";
import { itemsOf } from "../role/selectors.ts";
import { hintLine, hintsFor } from "../search/hints.ts";
import type { SkillIndex } from "../search/skill-index.ts";
import type { SearchableSkill } from "../search/skill-text.ts";
import { type Problem, warning } from "../util/errors.ts";
import { readRepository } from "./git.ts";
import { canFire, type Installed, type InstalledLens, installedLenses } from "./installed.ts";
import { advice, type Firing, fire, modeOf, offerFor } from "./lenses.ts";
import { messageFor, reasonFor, type Shown } from "./message.ts";
import { type Line, type Reflexes, triggered } from "./reflexes.ts";
import { type Phrases, Situation } from "./situation.ts";

const MOST = { lenses: 3, lines: 3, characters: 600, repeats: 2 };
const MARK = "[Added automatically]";

export interface HintRequest {
  prompt: string;
  catalog: Catalog;
  role?: Pick<PreparedAgent, "skillSelectors">;
  /** Every installed skill. */
  skills: readonly SearchableSkill[];
  /** Whether the model has `load_skill`. */
  canLoad: boolean;
}

export interface Request extends HintRequest {
  role?: Pick<PreparedAgent, "skillSelectors" | "reflexes" | "projectTrust">;
  /** What earlier prompts of this conversation were given. */
  earlier: readonly Shown[];
}

export interface Decision {
  shown: Shown;
  /** Empty when nothing is added. */
  text: string;
  /** Every lens that fitted, candidates and those in shadow too. */
  fired: Firing[];
  /** How many lenses could have fired. */
  scored: number;
  /** What the user should be told. A router gives each once. */
  warnings: Problem[];
}

/** One conversation's routing. What it works out from a catalog is kept until it is given another. */
export class Router {
  readonly #index: SkillIndex;
  readonly #warned = new Set<string>();
  #rules?: Rules;

  constructor(index: SkillIndex) {
    this.#index = index;
  }

  hasLenses(catalog: Catalog): boolean {
    return this.#rulesOf(catalog).lenses.some(canFire);
  }

  async route(request: Request): Promise<Decision> {
    const { catalog, role, skills, earlier } = request;
    const rules = this.#rulesOf(catalog);
    const isFresh = (key: "lenses" | "lines", value: string) =>
      earlier.filter((shown) => shown[key].includes(value)).length < MOST.repeats;
    const reflexes = role?.reflexes.length
      ? [{ reflexes: role.reflexes, untrusted: role.projectTrust === "limited" }]
      : [];
    const { fired, facts, problems } = await matchRules(rules, reflexes, request.prompt);

    const lenses = (rules.mode === "on" ? fired : [])
      .filter(({ lens, parts }) => lens.status !== "candidate" && parts.length)
      // The branch and the changed files fit every prompt alike, so they do not speak up for ever.
      .filter(({ entry, clauses }) => clauses.size || isFresh("lenses", entry.name))
      .slice(0, MOST.lenses);
    const names = lenses.map(({ entry }) => entry.name);
    const mode = modeOf(lenses);
    const said = new Set<string>();
    const blocks = lenses.map((lens) => advice(lens, skills, said));

    const hinted = hintedSkills(this.#index, request);
    const hint: Line = { text: hintLine(hinted) };
    const lines: string[] = [];
    for (const { text, pinned } of hinted.length ? [...facts, hint] : facts) {
      if (lines.length === MOST.lines) break;
      const fits = [...lines, text].join("\n").length <= MOST.characters;
      if (fits && !lines.includes(text) && (pinned || isFresh("lines", text))) lines.push(text);
    }
    const body = [...blocks, offerFor(mode, names), ...lines].filter(Boolean).join("\n");
    const warnings = problems.filter(({ code }) => !this.#warned.has(code));
    for (const { code } of warnings) this.#warned.add(code);
    return {
      shown: {
        version: 1,
        lenses: names,
        mode: mode ?? null,
        lines,
        skills: lines.includes(hint.text) ? hinted : [],
        reasons: lenses.map(reasonFor),
      },
      text: body && `${MARK} ${body}`,
      fired,
      scored: rules.lenses.filter(canFire).length,
      warnings,
    };
  }

  #rulesOf(catalog: Catalog): Rules {
    if (this.#rules?.catalog !== catalog) {
      const installed = installedLenses(catalog);
      this.#rules = { ...installed, catalog, reflexes: reflexesOf(installed.lenses), phrases: new Map() };
    }
    return this.#rules;
  }
}

interface Rules extends Installed {
  catalog: Catalog;
  reflexes: Reflexes[];
  phrases: Phrases;
}

/** The reflexes of the active lenses and their parts. A part that many lenses share counts once. */
function reflexesOf(lenses: readonly InstalledLens[]): Reflexes[] {
  const groups = new Map<string, Reflexes>();
  for (const { lens, parts, folder, untrusted } of lenses) {
    if (lens.status === "candidate") continue;
    for (const { name, reflexes } of parts) {
      if (reflexes) groups.set(`${name}\n${folder}\n${untrusted}`, { reflexes, folder, untrusted });
    }
  }
  return [...groups.values()];
}

async function matchRules(
  { catalog, mode, lenses, reflexes, phrases, notice }: Rules,
  roleReflexes: readonly Reflexes[],
  prompt: string,
): Promise<{ fired: Firing[]; facts: Line[]; problems: Problem[] }> {
  const problems = notice ? [notice] : [];
  if (mode === "off" || !(lenses.length || roleReflexes.length)) return { fired: [], facts: [], problems };
  const { cwd, root } = catalog.workspace;
  const scene = { cwd, root, repository: readRepository(cwd), labels: itemsOf(process.env.PI_ROLES_LABELS) };
  const situation = new Situation(prompt, scene, phrases);
  const fired = (await Promise.all(lenses.map((lens) => fire(lens, situation))))
    .filter((firing) => firing !== undefined)
    .sort((a, b) => Number(a.untrusted) - Number(b.untrusted) || b.score - a.score);
  const facts = mode === "on" ? await triggered([...roleReflexes, ...reflexes], situation) : [];
  if (situation.ranOutOfTime) {
    const message =
      "Some lenses or reflexes took too long to match, and were skipped. Give them fewer or simpler patterns.";
    problems.push(warning("LIMIT_EXCEEDED", message));
  }
  return { fired, facts, problems };
}

function hintedSkills(index: SkillIndex, { prompt, catalog, role, skills, canLoad }: HintRequest): string[] {
  if (!role || !canLoad || !catalog.settings.hints) return [];
  const listed = new Set(listedSkills(role.skillSelectors, skills).map(({ name }) => name));
  return hintsFor(index, skills, prompt, ({ name }) => listed.has(name)).map(({ name }) => name);
}

/** The message to add after a subagent's task, which is the `prompt`, if it fits skills that its role does not list. */
export function hintMessage(index: SkillIndex, request: HintRequest): ReturnType<typeof messageFor> | undefined {
  const skills = hintedSkills(index, request);
  const lines = [hintLine(skills)];
  return skills.length
    ? messageFor(`${MARK} ${lines[0]}`, { version: 1, lenses: [], mode: null, lines, skills })
    : undefined;
}
