// `switch_role`: the model's own switch of role, which never moves the ceiling.
import { defineTool } from "@mariozechner/pi-coding-agent";
import { Type } from "@sinclair/typebox";
import { isOff } from "../catalog/lookup.ts";
import { compare } from "../policy/compare.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import { policyIn, prepareAgent } from "../prepare/prepare.ts";
import type { Library } from "../session/library.ts";
import type { MainRole } from "../session/main-role.ts";
import type { Dialogs } from "../ui/dialogs.ts";
import { compactly } from "../ui/renderers.ts";
import { RoleError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import { type Answer, answer, withCode } from "./answer.ts";

interface Uses {
  main: MainRole;
  library: Library;
  dialogs: Dialogs;
}

export const switchRoleTool = (uses: Uses) =>
  defineTool({
    name: "switch_role",
    description: "Change your role",
    parameters: Type.Object({ role: Type.String() }),
    // The calls after it in the same message must be judged by the new role.
    executionMode: "sequential",
    ...compactly("switch role", "role"),
    execute: (_id, { role }, signal) => withCode(() => switchRole(uses, role, signal)),
  });

async function switchRole({ main, library, dialogs }: Uses, name: string, signal?: AbortSignal): Promise<Answer> {
  const { inventory } = library;
  const { chosen } = main.role.state;
  const context = library.context();
  const to = isOff(name) ? undefined : prepareAgent({ role: name }, context);
  // Going back must not pick up an edit that the user has not seen.
  const goesBack = to?.role === chosen?.role;
  const gains = goesBack
    ? []
    : compare(policyIn(context, main.role.listsOver(to)), policyIn(context, to?.limits ?? []));
  if (gains.length) {
    await getConsent(dialogs, gains, { to, chosen, signal });
    main.role.tools.forgetDisabledElsewhere();
  }
  // The user may have chosen another role while the question was open.
  if (main.role.state.chosen !== chosen) throw new RoleError("NOT_ALLOWED", "the user has just chosen a role.");

  const active = () => inventory.session().getActiveToolNames();
  const [toolsBefore, modelBefore] = [active(), inventory.ctx().model];
  const switched = goesBack ? undefined : { to, consented: gains.length > 0 || undefined };
  await main.commit({ ...main.role.state, switched });
  main.warn();
  const added = active().filter((tool) => !toolsBefore.includes(tool));
  const late = inventory.host.switchesMidRun
    ? []
    : [...added, ...(inventory.ctx().model === modelBefore ? [] : ["the model"])];
  return answer(main.describe() + (late.length ? ` These come with the user's next prompt: ${late.join(", ")}.` : ""));
}

async function getConsent(
  dialogs: Dialogs,
  gains: string[],
  { to, chosen, signal }: { to?: PreparedAgent; chosen?: PreparedAgent; signal?: AbortSignal },
): Promise<void> {
  const target = to ? `"${to.role}"` : "no role";
  const more = oneLine(`${someOf(gains, 50)}, beyond ${chosen ? `"${chosen.role}"` : "what Pi has on"}`, 2000);
  const question = `Let the model switch to ${target}?`;
  if (await dialogs.show(signal, (ui) => ui.confirm(question, `It gains ${more}.`, { signal }))) return;
  const why = dialogs.hasUI ? "The user declined." : "Only the user can allow that, with /role or `allowedRoles`.";
  throw new RoleError("NOT_ALLOWED", `switching to ${target} would gain ${more}. ${why} Your role is unchanged.`);
}
