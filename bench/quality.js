// How often search and hints find the right skill. Needs a folder with `skills.jsonl` and `queries.jsonl`, both with
// `repo`. It calls the functions behind `load_skill` and hints directly, since it takes thousands of catalogues.
import { chooseHints, cutoffFor } from "../src/search/hints.ts";
import { SkillIndex } from "../src/search/skill-index.ts";
import { scratch, writeFiles } from "../test/support/pi.ts";
import { shuffled, skillFiles } from "./input.js";
import { context, percent, table } from "./measure.js";

const FALSE_HINTS = 0.1;
/** Catalogue sizes, and how many catalogues are drawn for each prompt. */
const DRAWS = [
  [10, 3],
  [40, 3],
  [150, 4],
];

const share = (rows, holds) => rows.filter(holds).length / rows.length;
const hints = (matches, { query }, cutoff) => chooseHints(matches, query, () => false, cutoff);
const rightRate = (trials, cutoff) =>
  share(trials, ({ row, present }) => hints(present, row, cutoff).some(({ name }) => name === row.skill));
const falseRate = (trials, cutoff) => share(trials, ({ row, absent }) => hints(absent, row, cutoff).length);

/** The lowest cut-off that keeps false hints to FALSE_HINTS, by bisection. */
function evenCutoff(trials) {
  let [low, high] = [0, 8];
  while (high - low > 0.002) {
    const middle = (low + high) / 2;
    if (falseRate(trials, middle) > FALSE_HINTS) low = middle;
    else high = middle;
  }
  return high;
}

export async function quality({ skills: given, queries, tunedOn }) {
  if (!queries) return console.log("\nSearch quality was not measured: it needs --skills with a queries.jsonl.");
  const folder = scratch(context);
  writeFiles(folder, skillFiles(given));
  const skills = given.map((skill) => ({ ...skill, filePath: `${folder}/skills/${skill.name}/SKILL.md` }));
  const groups = [
    ["Repos that settings were chosen on", ({ repo }) => tunedOn.includes(repo)],
    ["Other repos", ({ repo }) => tunedOn.length && !tunedOn.includes(repo)],
    ["All", () => true],
  ].filter(([, holds]) => queries.some(holds));

  const whole = new SkillIndex();
  const places = new Map();
  for (const row of queries) {
    const place = whole.search(skills, row.query, 5).findIndex(({ name }) => name === row.skill);
    places.set(row, place);
    await whole.save();
  }
  table(
    `Search among ${skills.length} skills`,
    ["Prompts", "Count", "First", "In five"],
    groups.map(([name, holds]) => {
      const rows = queries.filter(holds);
      const rate = (isFound) => percent(share(rows, (row) => isFound(places.get(row))));
      return [name, rows.length, rate((place) => place === 0), rate((place) => place >= 0)];
    }),
  );

  // A trial ranks one prompt twice: with its skill installed, and without any skill of its repo.
  const foreign = (row) => skills.filter(({ repo }) => repo !== row.repo);
  const top = (index, catalogue, row) => index.rank(catalogue, row.query).filter(({ heldAs }, at) => heldAs || at < 3);
  const drawn = (row, size) => {
    const others = shuffled(skills.filter(({ name }) => name !== row.skill)).slice(0, size - 1);
    return {
      row,
      present: top(new SkillIndex(), [...others, ...skills.filter(({ name }) => name === row.skill)], row),
      absent: top(new SkillIndex(), shuffled(foreign(row)).slice(0, size), row),
    };
  };
  const sized = DRAWS.map(([size, draws]) => [
    size,
    queries.flatMap((row) => Array.from({ length: draws }, () => drawn(row, size))),
  ]);
  const without = new SkillIndex();
  const ofAll = queries.map((row) => ({
    row,
    present: top(whole, skills, row),
    absent: top(without, foreign(row), row),
  }));
  table(
    "Hints",
    ["Skills", "Prompts", "Right skill named", "False hints", "Right at 10% false", "Cut-off for that"],
    [...sized, [skills.length, ofAll]].flatMap(([size, all]) =>
      groups.map(([name, holds]) => {
        const trials = all.filter(({ row }) => holds(row));
        const [used, even] = [cutoffFor(size), evenCutoff(trials)];
        const rates = [rightRate(trials, used), falseRate(trials, used), rightRate(trials, even)];
        return [size, name, ...rates.map(percent), even.toFixed(2)];
      }),
    ),
  );
}
