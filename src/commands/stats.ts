// `stats`: what the routing log says about this project's lenses and skills.

import { canFire, installedLenses } from "../routing/installed.ts";
import { readLog } from "../routing/log.ts";
import { tally } from "../search/words.ts";
import { count, someOf } from "../util/text.ts";
import { columns, defineCommand } from "./command.ts";

/** Fewer than this is chance. */
const OFTEN = 3;

const commonest = (keys: readonly string[]): [string, number][] => [...tally(keys)].sort((a, b) => b[1] - a[1]);

export const stats = defineCommand({
  name: "stats",
  takes: "",
  does: "Show how lenses and hints have fared here",
  run({ library }) {
    const catalog = library.read();
    const events = readLog(catalog.workspace);
    const prompts = events.filter((event) => event.kind === "prompt");
    const fires = tally(prompts.flatMap(({ fired }) => fired.map(({ name }) => name)));
    const lenses = installedLenses(catalog)
      .lenses.filter(canFire)
      .map(({ entry: { name }, lens }) => {
        const fired = fires.get(name) ?? 0;
        return { name, status: lens.status ?? "active", fired, rate: fired / (prompts.length || 1) };
      });
    const names = (wanted: (lens: (typeof lenses)[number]) => boolean) => lenses.filter(wanted).map(({ name }) => name);
    const idle = names(({ fired }) => !fired);
    // A candidate that fits most prompts is too broad to be advice.
    const ready = names(({ status, fired, rate }) => status === "candidate" && fired >= OFTEN && rate <= 0.5);
    const loads = [...tally(events.flatMap((event) => (event.kind === "skill" ? `${event.role}\n${event.skill}` : [])))]
      .filter(([, times]) => times >= OFTEN)
      .map(([key, times]) => ({ role: key.split("\n")[0], skill: key.split("\n")[1], times }));
    const proposed = proposeLenses(
      prompts.flatMap(({ fired, keywords }) => (keywords && !fired.length ? [keywords] : [])),
    );
    const hinted = prompts.filter((event) => event.hinted.length).length;

    const text = [
      `${count(prompts.length, "prompt")} logged in this project, ${hinted} with a hint.`,
      ...columns(
        lenses
          .filter(({ fired }) => fired)
          .map(({ name, status, fired, rate }) => [name, status, `fitted ${fired} (${Math.round(rate * 100)}%)`]),
        "  ",
      ),
      ...(idle.length ? [`Idle: ${someOf(idle)}`] : []),
      ...(ready.length ? [`Ready for \`status: active\`: ${someOf(ready)}`] : []),
      ...loads.map(
        ({ role, skill, times }) => `${role} loaded ${skill} ${times} times; it could list it in \`skills\`.`,
      ),
      ...proposed.map(
        ({ keywords, prompts: times }) =>
          `${times} prompts fitted no lens and could have one: keywords: [${keywords.join(", ")}]`,
      ),
      ...(catalog.settings.capture ? [] : ["With roles.capture in your settings, stats also proposes lenses."]),
    ];
    return { json: { prompts: prompts.length, hinted, lenses, idle, ready, loads, proposed }, text: text.join("\n") };
  },
});

/** Groups prompts around their commonest word, with the words that most of the group shares. */
function proposeLenses(prompts: string[][]): { keywords: string[]; prompts: number }[] {
  const proposals = [];
  let left = prompts;
  for (const [word] of commonest(prompts.flat()).slice(0, 50)) {
    const group = left.filter((keywords) => keywords.includes(word));
    const shared = commonest(group.flat())
      .filter(([, times]) => times > group.length / 2)
      .map(([other]) => other);
    if (group.length < OFTEN || shared.length < 2) continue;
    proposals.push({ keywords: shared.slice(0, 6), prompts: group.length });
    left = left.filter((keywords) => !keywords.includes(word));
  }
  return proposals.slice(0, 5);
}
