// The kind of work that a skill is for, for skills whose place and name do not tell. Clusters of their text have no
// names that a person would know, so the topics are fixed.
import { stemsOf } from "./words.ts";

const TOPICS = Object.entries({
  coding: "code codebase refactor debug bug implement architecture typescript compiler dependency migration dotnet",
  testing: "test tdd playwright coverage e2e qa flaky regression",
  git: "git github gitlab commit branch merge rebase worktree pr changelog",
  devops: "deploy docker kubernetes terraform ci infrastructure aws cloud server ssh incident msbuild",
  security: "security vulnerability threat secrets owasp cve pentest harden",
  design: "ui ux css figma frontend typography visual icon theme art accessibility",
  writing: "write prose article blog essay documentation docs readme proofread",
  research: "research literature paper citation arxiv scholarly search",
  product: "product prd roadmap stakeholder sprint backlog okr prioritize retrospective hypothesis requirements",
  marketing: "marketing seo ads campaign conversion pricing sales audience growth funnel copywriting churn",
  data: "dataframe dataset sql statistics analytics plot chart csv pandas pytorch ml bayesian forecast",
  science: `scientific genomics gene protein molecule molecular cell biology bioinformatics chemistry clinical drug
    quantum physics rna dna laboratory medical`,
  media: "video audio image transcript transcribe youtube speech music gif podcast",
  office: "calendar gmail inbox meeting spreadsheet slides pdf docx xlsx notion slack drive",
  finance: "finance invoice tax investment accounting portfolio budget",
}).map(([name, words]) => ({ name, stems: new Set(stemsOf(words)) }));

/** One word in passing is no evidence: it takes one in the name, or two in the description. */
const ENOUGH = 2;

export function topicOf({ name, description }: { name: string; description: string }): string | undefined {
  const [inName, inDescription] = [stemsOf(name), [...new Set(stemsOf(description))]];
  let best: { name?: string; score: number } = { score: ENOUGH - 1 };
  for (const topic of TOPICS) {
    const hits = (stems: string[]) => stems.filter((stem) => topic.stems.has(stem)).length;
    const score = ENOUGH * hits(inName) + hits(inDescription);
    if (score > best.score) best = { name: topic.name, score };
  }
  return best.name;
}
