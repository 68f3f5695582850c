// `eval`: scores each lens against the examples in `<role>.eval.yaml` beside it.
import { entryNamed } from "../catalog/lookup.ts";
import { evalFileOf } from "../catalog/scan.ts";
import { readYaml } from "../role/header.ts";
import { itemsOf } from "../role/selectors.ts";
import { fire } from "../routing/lenses.ts";
import { Situation } from "../routing/situation.ts";
import { problemLines } from "../session/review.ts";
import { attempt, RoleError, UsageError } from "../util/errors.ts";
import { isRecord, oneLine, readText } from "../util/text.ts";
import { columns, defineCommand } from "./command.ts";

const KINDS = ["should_fire", "should_not_fire"] as const;

interface Example {
  prompt: string;
  situation: Situation;
}

export const evaluate = defineCommand({
  name: "eval",
  takes: "[ROLE]",
  does: "Score lenses against their .eval.yaml files",
  async run({ library, args: [name] }) {
    const catalog = library.read();
    const entries = (name ? [entryNamed(name, catalog)] : catalog.entries()).filter(evalFileOf);
    if (name && !entries.length) throw new UsageError(`"${name}" has no ${name}.eval.yaml beside it.`);

    const problems = [];
    const lenses = [];
    for (const entry of entries) {
      const read = attempt(() => {
        const role = entry.load();
        if (role instanceof RoleError) throw role;
        if (!role.lens) throw new RoleError("INVALID_ROLE", "has examples, but no `lens`.", entry);
        return {
          lens: { entry, lens: role.lens, parts: [] },
          examples: readExamples(evalFileOf(entry) ?? "", catalog.workspace.root),
        };
      });
      if (read instanceof RoleError) {
        problems.push(read.problem);
        continue;
      }
      const [wanted = [], unwanted = []] = read.examples;
      const where = async (examples: Example[], fires: boolean) => {
        const firings = await Promise.all(examples.map(({ situation }) => fire(read.lens, situation)));
        return examples.filter((_, index) => Boolean(firings[index]) === fires).map(({ prompt }) => prompt);
      };
      const [missed, falseFires] = [await where(wanted, false), await where(unwanted, true)];
      lenses.push({
        name: entry.name,
        shouldFire: wanted.length,
        shouldNotFire: unwanted.length,
        recall: 1 - missed.length / (wanted.length || 1),
        missed,
        falseFires,
      });
    }

    const table = columns(
      lenses.map((lens) => [
        lens.name,
        `recall ${lens.shouldFire - lens.missed.length}/${lens.shouldFire}`,
        `false fires ${lens.falseFires.length}/${lens.shouldNotFire}`,
      ]),
    );
    const misses = lenses.flatMap(({ name: lens, missed, falseFires }) => [
      ...missed.map((prompt) => `${lens} missed: ${oneLine(prompt)}`),
      ...falseFires.map((prompt) => `${lens} fired on: ${oneLine(prompt)}`),
    ]);
    const text =
      [...table, ...misses, ...problemLines(problems)].join("\n") || "No lens has a <role>.eval.yaml beside it.";
    return { json: { lenses, problems }, text, failed: misses.length + problems.length > 0 };
  },
});

/** An example is a prompt, or a map that also sets the scene. The real repository is never consulted. */
function readExamples(path: string, root: string): Example[][] {
  const data = readYaml(readText(path), path);
  if (
    !KINDS.some((kind) => Array.isArray(data[kind])) ||
    KINDS.some((kind) => data[kind] != null && !Array.isArray(data[kind]))
  ) {
    throw new RoleError(
      "INVALID_ROLE",
      "must hold the YAML lists `should_fire` and `should_not_fire`. Quote a prompt that has a colon in it.",
      { path, line: 1 },
    );
  }
  return KINDS.map((kind) =>
    [data[kind] ?? []].flat().map((item: unknown) => {
      const scene = isRecord(item) ? item : {};
      // YAML reads `- fix this: now` as a map.
      const prompt = String(
        isRecord(item) ? (scene.prompt ?? scene.intent ?? Object.entries(item).flat().join(": ")) : item,
      );
      const repository = {
        top: root,
        branch: async () => itemsOf(scene.branch)[0],
        changed: async () => itemsOf(scene.paths ?? scene.touched_files),
        is: async () => false,
      };
      return {
        prompt,
        situation: new Situation(prompt, { cwd: root, root, repository, labels: itemsOf(scene.labels) }),
      };
    }),
  );
}
