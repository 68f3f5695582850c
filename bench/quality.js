// How often search and hints find the right skill. Needs a folder with `skills.jsonl` and `queries.jsonl`, both with
// `repo`. It calls the functions behind `load_skill` and hints directly, since it takes thousands of catalogues.
import { HINT_CUTOFF, hintsFor } from "../src/search/hints.ts";
import { searchSkills } from "../src/search/skills.ts";
import { scratch, writeFiles } from "../test/support/pi.ts";
import { shuffled, skillFiles, skillsOf } from "./input.js";
import { context, percent, table } from "./measure.js";

export async function quality({ skills: given, queries, tunedOn }) {
  if (!queries) return console.log("\nSearch quality was not measured: it needs --skills with a queries.jsonl.");
  const folder = scratch(context);
  const many = skillsOf(given, 2000).map((skill) => ({
    ...skill,
    filePath: `${folder}/skills/${skill.name}/SKILL.md`,
  }));
  writeFiles(folder, skillFiles(many));
  const skills = many.slice(0, given.length);
  const isTuned = ({ repo }) => tunedOn.includes(repo);
  const groups = [
    ...(tunedOn.length
      ? [
          ["Repos that settings were chosen on", queries.filter(isTuned)],
          ["Other repos", queries.filter((query) => !isTuned(query))],
        ]
      : []),
    ["All", queries],
  ];
  const share = (rows, holds) => percent(rows.filter(holds).length / rows.length);

  const places = new Map();
  for (const row of queries)
    places.set(
      row,
      (await searchSkills(skills, row.query, 5)).findIndex(({ name }) => name === row.skill),
    );
  const without = (catalogue) =>
    new Map(
      [...new Set(queries.map(({ repo }) => repo))].map((repo) => [
        repo,
        catalogue.filter((skill) => skill.repo !== repo),
      ]),
    );
  const absent = without(skills);
  const hints = (catalogue, { query }, cutoff) => hintsFor(catalogue, query, () => false, cutoff);
  const names = (catalogue, row, cutoff) =>
    hints(catalogue, row, cutoff).some(({ name }) => name.replace(/-\d$/, "") === row.skill || name === row.skill);
  const rates = (rows, cutoff) => [
    share(rows, (row) => names(skills, row, cutoff)),
    share(rows, (row) => hints(absent.get(row.repo), row, cutoff).length),
  ];
  const HINTS = ["Hint names it", "Hint fires without its repo"];

  table(
    `Finding the right skill among ${skills.length}`,
    ["Prompts", "Count", "Search: first", "Search: in five", ...HINTS],
    groups.map(([name, rows]) => [
      name,
      rows.length,
      share(rows, (row) => places.get(row) === 0),
      share(rows, (row) => places.get(row) >= 0),
      ...rates(rows),
    ]),
  );
  table(
    "Hints at other cut-offs",
    ["Cut-off", ...HINTS],
    [-0.4, -0.2, 0, 0.2, 0.4].map((step) => [
      `${(HINT_CUTOFF + step).toFixed(2)}${step ? "" : " (used)"}`,
      ...rates(queries, HINT_CUTOFF + step),
    ]),
  );

  const manyAbsent = without(many);
  const sized = [10, 40].map((size) => [
    `${size}, drawn for each prompt`,
    share(queries, (row) =>
      names(
        [
          ...skills.filter(({ name }) => name === row.skill),
          ...shuffled(skills.filter(({ name }) => name !== row.skill)).slice(0, size - 1),
        ],
        row,
      ),
    ),
    share(queries, (row) => hints(shuffled(absent.get(row.repo)).slice(0, size), row).length),
  ]);
  table(
    "The same cut-off in other catalogues",
    ["Skills", ...HINTS],
    [
      ...sized,
      [
        "2,000, by repeating them",
        share(queries, (row) => names(many, row)),
        share(queries, (row) => hints(manyAbsent.get(row.repo), row).length),
      ],
    ],
  );
}
