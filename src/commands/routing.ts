// `route`: what routing would add to a prompt. It logs nothing.
import { isOff } from "../catalog/lookup.ts";
import { permits } from "../policy/policy.ts";
import { prepareAgent } from "../prepare/prepare.ts";
import { reasonFor, shownOn } from "../routing/message.ts";
import { Router } from "../routing/router.ts";
import { formatProblem } from "../util/errors.ts";
import { defineCommand } from "./command.ts";

export const explainRoute = defineCommand({
  name: "route",
  takes: "PROMPT…",
  does: "Show what routing would add to a prompt",
  options: { role: { value: "ROLE", help: "As if this role were active" } },
  async run({ main, library, skillIndex, ctx, args, options }) {
    const context = library.context();
    const { catalog, tools } = context;
    const named =
      options.role === undefined || isOff(options.role) ? undefined : prepareAgent({ role: options.role }, context);
    const role = options.role === undefined ? main.role.active : named;
    const canLoad =
      tools.some(({ name }) => name === "load_skill") && permits(role?.limits ?? [], "load_skill", () => tools);
    const { shown, text, fired, warnings } = await new Router(skillIndex()).route({
      prompt: args[0] ?? "",
      catalog,
      role,
      skills: library.inventory.skills(),
      canLoad,
      earlier: shownOn(ctx.sessionManager.getBranch()),
    });

    const { lenses, mode, lines, skills } = shown;
    const unshown = fired
      .filter(({ entry }) => !lenses.includes(entry.name))
      .map(({ entry, lens }) => `${entry.name}${lens.status === "candidate" ? " (candidate)" : ""}`);
    const notes = [
      ...fired.map(reasonFor),
      unshown.length > 0 &&
        `Fits, but is not shown${catalog.settings.routing === "shadow" ? " in shadow mode" : ""}: ${unshown.join(", ")}`,
      !role && !text && "Hints need a role that hides skills; try --role.",
      ...warnings.map((problem) => `${problem.code}: ${formatProblem(problem)}`),
    ];
    const firings = fired.map(({ entry: { name }, score, signals }) => ({
      name,
      score,
      shown: lenses.includes(name),
      signals: signals.map(({ kind, value, match }) => ({ kind, value, match })),
    }));
    return {
      json: { lenses, mode, lines, skills, fired: firings, warnings },
      text: [text || "Nothing would be added.", ...notes].filter(Boolean).join("\n"),
    };
  },
});
