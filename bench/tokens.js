// Tokens in each request (o200k_base, over messages and tool declarations), and how much of a prefix a switch keeps.
import { writeFileSync } from "node:fs";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { call } from "../test/support/pi.ts";
import { chart } from "./chart.js";
import { rolesOf, skillFiles, skillsOf } from "./input.js";
import { expect, PI_SUBAGENTS, percent, scratchPi, TINTINWEB, table } from "./measure.js";

const tokensOf = ({ messages, body }) =>
  countTokens(messages.map(({ text }) => text).join("\n") + JSON.stringify(body.tools));

export async function tokens({ skills: all, chartPath }) {
  const length = ({ name, description }) => countTokens(`${name} ${name} ${description}`);
  const mean = all.reduce((sum, skill) => sum + length(skill), 0) / all.length;
  const three = all.toSorted((a, b) => Math.abs(length(a) - mean) - Math.abs(length(b) - mean)).slice(0, 3);
  const ordered = [...three, ...all.filter((skill) => !three.includes(skill))];
  const header = `skills: ${three.map(({ name }) => name).join(", ")}`;
  const roles = { three: `${header}\ntools: read, bash, edit, write`, open: header };

  const stock = { args: ["--no-extensions"] };
  const empty = await scratchPi({ roles: { none: "tools: read, bash, edit, write" } });
  const base = tokensOf(await empty.ask(null, stock));
  const rows = [];
  for (const count of [3, 40, 200, 2000]) {
    const skills = skillsOf(ordered, count);
    const pi = await scratchPi({ roles, home: skillFiles(skills) });
    const requests = [await pi.ask(null, stock), await pi.ask("three"), await pi.ask("open")];
    expect(requests[1].skills.length === 3 && requests[0].skills.length === count, "wrong skills listed");
    const named = requests[1].otherSkills.filter((name) => skills.some((skill) => skill.name === name)).length;
    rows.push([count, ...[...requests, await pi.ask("lean")].map((request) => tokensOf(request) - base), named]);
  }
  const head = [
    "Installed skills",
    "Stock Pi",
    "3-skill role",
    "Saved",
    "Others named",
    "The same with `delegate`",
    "`lean`",
  ];
  table(
    `Tokens added to a Pi without skills (${base})`,
    head,
    rows.map(([count, theirs, ours, open, lean, named]) => [
      count,
      theirs,
      ours,
      percent(1 - ours / theirs),
      named,
      open,
      lean,
    ]),
  );
  if (chartPath) writeFileSync(chartPath, chart(rows.slice(0, 3)));

  const added = async (source) =>
    tokensOf(await empty.ask(null, { args: ["--no-extensions", "--no-skills", "-e", source] })) - base;
  table(
    "Tokens of the packages themselves",
    ["What", "Tokens"],
    [
      ["pi-roles: three tools, and the wrappers of a one-line role", tokensOf(await empty.ask("none")) - base],
      ["pi-roles: `delegate`, naming two roles", rows[0][3] - rows[0][2]],
      ["pi-subagents", await added(PI_SUBAGENTS)],
      ["@tintinweb/pi-subagents", await added(TINTINWEB)],
    ],
  );
}

export async function prefix({ skills: all }) {
  const skills = skillsOf(all, 40);
  const pi = await scratchPi({ roles: rolesOf(10, skills), home: skillFiles(skills) });
  const kept = (before, after) => {
    const [a, b] = [before, after].map(({ body }) => JSON.stringify([body.tools, body.messages]).slice(0, -2));
    return percent((b.startsWith(a) ? a.length : a.split("").findIndex((mark, index) => mark !== b[index])) / a.length);
  };
  const rows = [];
  for (const [label, model] of [
    ["Takes later system messages", "patching"],
    ["Does not", "first"],
  ]) {
    const args = [
      "--model",
      `test/${model}`,
      "--role",
      "role-0",
      "-p",
      "hello",
      skills[9].description,
      "again",
      "/role role-2",
      "last",
    ];
    const { requests } = await pi.run(args, { replies: ["done", call("switch_role", { role: "role-1" })] });
    rows.push([label, ...requests.slice(1).map((request, index) => kept(requests[index], request))]);
  }
  table(
    "Share of the previous request that is kept as a prefix",
    ["Model", "Next prompt, with a hint", "`switch_role`", "Prompt after it", "`/role`"],
    rows,
  );
}
