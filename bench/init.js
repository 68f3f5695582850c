// `init`: how long it takes over many past conversations, and what it proposes for each way of installing skills.
import { called, conversation, said } from "../test/support/conversations.ts";
import { skill, writeFiles } from "../test/support/pi.ts";
import { skillsOf, words } from "./input.js";
import { cleanUp, expect, interleaved, scratchPi, table, timed } from "./measure.js";

const repoOf = ({ repo }, index) => repo ?? `owner/repository-${index % 9}`;

/** Where a skill's folder goes, below Pi's own. */
const LAYOUTS = {
  packages: (repo) => `git/github.com/${repo}/skills`,
  folders: (repo) => `skills/${repo.replace("/", "-")}`,
  flat: () => "skills",
};

export async function piWithSkills(skills, layout) {
  const files = skills.map((each, index) => [
    `${LAYOUTS[layout](repoOf(each, index))}/${each.name}/SKILL.md`,
    skill(each.name, each.description, each.body),
  ]);
  const pi = await scratchPi({ home: Object.fromEntries(files) });
  const { packages } = JSON.parse(pi.read(`${pi.agentDir}/settings.json`));
  const repos = layout === "packages" ? [...new Set(skills.map(repoOf))] : [];
  pi.setSettings({ packages: [...packages, ...repos.map((repo) => `git:github.com/${repo}`)] });
  return pi;
}

/** Most are a few turns, and one in fifty is a long day's work of several MB. Gives their size in MB. */
export function addConversations(pi, count, skills) {
  const [code, prose] = [`const a = "${words(8)}";\n`.repeat(70), words(120)];
  let bytes = 0;
  for (let index = 0; index < count; index++) {
    const turns = index % 50 === 0 ? 400 : index % 5 === 0 ? 50 : 10;
    const work = Array.from({ length: turns }, (_, turn) => [
      ...said(turn % 5 ? "assistant" : "user", prose),
      ...called("read", { path: turn % 8 ? `src/${turn}.ts` : "README.md" }, { text: code }),
      ...called("edit", { path: `src/${turn}.ts`, edits: [{ oldText: prose, newText: prose }] }),
    ]);
    const load = called("load_skill", {
      skill: skills[Math.floor(Math.min(20, skills.length) * (index / count) ** 2)].name,
    });
    const text = conversation([...(index % 3 ? [] : [load]), ...work], pi.cwd);
    bytes += text.length;
    writeFiles(pi.agentDir, { [`sessions/--project-${index % 20}--/${index}.jsonl`]: text });
  }
  return bytes / 2 ** 20;
}

const propose = async (pi) => JSON.parse((await pi.bin(["init", "--json"])).stdout);

export async function init({ skills: all }) {
  const proposals = [];
  for (const count of [3, 40, 200, 2000]) {
    for (const layout of Object.keys(LAYOUTS)) {
      const { roles } = await propose(await piWithSkills(skillsOf(all, count), layout));
      proposals.push([count, layout, roles.map(({ name, skills }) => `${name} (${skills.length})`).join(", ")]);
      await cleanUp();
    }
  }
  table("The roles that `init` proposes, with no past conversations", ["Skills", "Layout", "Roles"], proposals);

  const rows = [];
  for (const [skillCount, count] of [
    [200, 0],
    [200, 1000],
    [2000, 1000],
  ]) {
    const skills = skillsOf(all, skillCount);
    const pi = await piWithSkills(skills, "flat");
    const size = addConversations(pi, count, skills);
    const start = async () => ({ ms: await timed(() => pi.bin(["--help"])) });
    const run = async () => ({
      ms: await timed(async () => expect((await propose(pi)).conversations === count, "init")),
      peak: pi.peak(),
    });
    const [alone, { ms, peak }] = await interleaved(3, [start, run]);
    rows.push([skillCount, count, size, ms, alone.ms, peak]);
    await cleanUp();
  }
  table(
    "`pi-roles init`, with the conversations in the file cache",
    ["Skills", "Conversations", "Their MB", "In all, ms", "Of that, starting Pi", "Peak MB"],
    rows,
  );
}
