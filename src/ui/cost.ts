// What a role costs in each request, beside stock Pi. Estimated as Pi does it, at four characters a token.
import type { Skill } from "@mariozechner/pi-coding-agent";
import { type SkillView, skillSection, stockSkillSection } from "../host/skill-section.ts";
import { cached } from "../util/memo.ts";

export const tokensIn = (text: string): number => Math.ceil(text.length / 4);
const stockCosts = new WeakMap<Skill[], number>();

export function describeCost(instructions: string, view: SkillView, skills: Skill[]): string {
  const own = tokensIn(instructions + skillSection(view, skills));
  const stock = cached(stockCosts, skills, () => tokensIn(stockSkillSection(skills)));
  const number = (value: number) => Math.abs(value).toLocaleString("en");
  return `about ${number(own)} tokens a request, ${number(stock - own)} ${own <= stock ? "fewer" : "more"} than stock Pi`;
}
