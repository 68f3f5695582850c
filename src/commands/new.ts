// `new`: starts a role file.
import { existsSync } from "node:fs";
import { changeFiles, saveFile, snapshot } from "../catalog/save.ts";
import { fileRole } from "../catalog/scan.ts";
import { targetFor } from "../catalog/target.ts";
import { hasError } from "../session/review.ts";
import { UsageError } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { PROJECT, problemsOf, report } from "./change.ts";
import { defineCommand } from "./command.ts";

const scalar = (text: string): string =>
  /^[\p{L}_][\p{L}\p{N} _.,()*/!-]*$/u.test(text) && !/^(null|true|false)$/i.test(text) ? text : JSON.stringify(text);

export const create = defineCommand({
  name: "new",
  takes: "NAME",
  does: "Start a role file",
  options: {
    description: { value: "TEXT", help: "When to choose it" },
    roles: { value: "A,B", help: "Its parts" },
    skills: { value: "A,B", help: "The skills that it lists" },
    tools: { value: "A,B", help: "The tools that it allows" },
    project: PROJECT,
  },
  async run(call) {
    const { library, args, options } = call;
    const name = checkName(args[0] ?? "", "role");
    const catalog = library.read();
    const { path } = targetFor(name, catalog, options.project ?? false);
    const seen = snapshot(path);
    if (catalog.find(name) || existsSync(path))
      throw new UsageError(`"${name}" exists already. Change it with \`edit ${name}\`.`);

    const field = (key: "roles" | "skills" | "tools", example: string) =>
      options[key] === undefined ? `# ${key}: ${example}` : `${key}: ${scalar(options[key])}`;
    const header = [
      `name: ${scalar(name)}`,
      `description: ${scalar(options.description ?? `The ${name} role`)}`,
      field("roles", "planner, reviewer"),
      field("skills", "lint, git-*"),
      field("tools", "group:read, edit(docs/**), bash(git diff *)"),
    ];
    const text = `---\n${header.join("\n")}\n---\n`;
    const draft = fileRole(path, text);
    if (draft.name !== name) throw new UsageError(`"${name}" would be read as "${draft.name}". Choose another name.`);
    const problems = await problemsOf(call, draft);
    if (hasError(problems)) return report(path, ["Nothing was written."], { problems });
    await changeFiles(catalog.workspace, [seen], () => saveFile(catalog.workspace, path, text));
    library.read();
    const next = `Write its instructions with \`edit ${name}\`, and inspect it with \`show ${name}\`.`;
    return report(path, [`Created ${path}`, next], { problems });
  },
});
