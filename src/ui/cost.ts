// What a role costs in each request, beside stock Pi. Estimated as Pi does it, at four characters a token.
import type { Skill } from "@mariozechner/pi-coding-agent";
import { type SkillView, skillSection, stockSkillSection } from "../host/skill-section.ts";
import { cached } from "../util/memo.ts";
import { figure } from "../util/text.ts";

export const tokensIn = (text: string): number => Math.ceil(text.length / 4);
const stockCosts = new WeakMap<Skill[], number>();

export function describeCost(instructions: string, view: SkillView, skills: Skill[]): string {
  const own = tokensIn(instructions + skillSection(view, skills));
  const stock = cached(stockCosts, skills, () => tokensIn(stockSkillSection(skills)));
  return `about ${figure(own)} tokens a request, ${figure(Math.abs(stock - own))} ${own <= stock ? "fewer" : "more"} than stock Pi`;
}
