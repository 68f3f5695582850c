// Role folders that are each past one stated limit. The role to ask for is `r`.
import { role } from "./pi.ts";

const many = (count, make) => Object.fromEntries(Array.from({ length: count }, (_, index) => make(index)));
const laughs = Array.from(
  { length: 9 },
  (_, level) => `a${level + 1}: &a${level + 1} [${Array(9).fill(`*a${level}`)}]`,
).join("\n");

export const OVERSIZE = {
  "a file over 1 MB": () => ({ "r.md": "x".repeat(1024 * 1024 + 1) }),
  "attached files over 256 KB": () => ({
    "r.md": role("files: a.txt, b.txt"),
    "a.txt": "x".repeat(200_000),
    "b.txt": "x".repeat(200_000),
  }),
  "65 levels of composition": () => ({
    ...many(63, (at) => [`p${at}.md`, role(`roles: p${at + 1}`)]),
    "p63.md": "End.",
    "r.md": role("roles: p0"),
  }),
  "10,001 roles": () => ({ ...many(10_000, (at) => [`p${at}.md`, "Text."]), "r.md": "Text." }),
  "multiplying YAML aliases": () => ({ "r.md": role(`a0: &a0 [x]\n${laughs}\nskills: *a9`) }),
  "an endless YAML alias": () => ({ "r.md": role("skills: &a [*a]") }),
  "multiplying braces": () => ({ "r.md": role(`skills: "${"{a,b}".repeat(100)}"`) }),
  "100 reflexes whose patterns are each within the limit": () => ({
    "r.md": role(
      `reflexes: ${JSON.stringify(Array.from({ length: 100 }, (_, at) => ({ say: "x", when: { paths: [`${"{a,b}".repeat(9)}${at}${"/*x".repeat(290)}`] } })))}`,
    ),
  }),
  "a huge brace range": () => ({ "r.md": role('tools: "edit(x{1..999999999})"') }),
};
