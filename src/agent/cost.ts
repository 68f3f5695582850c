// What a role costs in each request, beside stock Pi. Estimated as Pi does it, at four characters a token.
import type { Skill } from "@mariozechner/pi-coding-agent";
import { skillList } from "../host/prompt.ts";
import { listedSkills, type PreparedAgent } from "../prepare/prepare.ts";

const tokens = (text: string): number => Math.ceil(text.length / 4);
const stockCosts = new WeakMap<Skill[], number>();

export function describeCost(agent: PreparedAgent, skills: Skill[]): string {
  const own = tokens(
    agent.instructions +
      skillList(
        listedSkills(agent.skillSelectors, skills).map(([skill]) => skill),
        true,
      ),
  );
  const stock = stockCosts.get(skills) ?? tokens(skillList(skills, true));
  stockCosts.set(skills, stock);
  const number = (value: number) => Math.abs(value).toLocaleString("en");
  return `about ${number(own)} tokens a request, ${number(stock - own)} ${own <= stock ? "fewer" : "more"} than stock Pi`;
}
