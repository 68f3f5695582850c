// What a role costs in each request, beside stock Pi. Estimated as Pi does it, at four characters a token.
import type { Skill } from "@mariozechner/pi-coding-agent";
import { skillList } from "../host/prompt.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import { listedSkills } from "../prepare/prepare.ts";
import { cached } from "../util/memo.ts";

const tokens = (text: string): number => Math.ceil(text.length / 4);
const stockCosts = new WeakMap<Skill[], number>();

export function describeCost(agent: PreparedAgent, skills: Skill[]): string {
  const own = tokens(agent.instructions + skillList(listedSkills(agent.skillSelectors, skills), true));
  const stock = cached(stockCosts, skills, () => tokens(skillList(skills, true)));
  const number = (value: number) => Math.abs(value).toLocaleString("en");
  return `about ${number(own)} tokens a request, ${number(stock - own)} ${own <= stock ? "fewer" : "more"} than stock Pi`;
}
