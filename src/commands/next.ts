// `next`: takes a handoff that the active role offers, as the user's own choice.
import type { Handoff } from "../role/fields.ts";
import { UsageError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import { defineCommand, type Uses } from "./command.ts";
import { choose, send } from "./role.ts";

const describe = ({ role, label }: Handoff): string => oneLine(label ? `${label} (${role})` : role, 100);

export const next = defineCommand({
  name: "next",
  takes: "[CHOICE…]",
  does: "Hand on to the role that the active one offers",
  async run(call) {
    const { main, ctx, args } = call;
    const { active } = main.role;
    if (!active?.handoffs?.length)
      throw new UsageError(active ? `"${active.role}" has no \`handoffs\`.` : "no role is active, so none hands on.");
    const handoff = await pick(call, active.handoffs, args[0]?.trim().toLowerCase());
    if (!handoff) return { json: { ok: false }, text: "The role is unchanged." };

    await choose(call, handoff.role);
    // A role's file must not be able to run a command, so its prompt is sent as plain text.
    if (handoff.prompt && handoff.send === false && ctx.hasUI) ctx.ui.setEditorText(handoff.prompt);
    else if (handoff.prompt) await send(call, handoff.prompt, { expand: false });
    return { json: { ok: true, role: main.role.name }, text: "" };
  },
});

/** By number, role or label. Without one, the only handoff, or the one that the user picks. */
async function pick({ dialogs }: Uses, handoffs: Handoff[], wanted?: string): Promise<Handoff | undefined> {
  const choices = handoffs.map((handoff, index) => `${index + 1}. ${describe(handoff)}`);
  if (!wanted && (handoffs.length === 1 || !dialogs.hasUI)) return handoffs[0];
  if (!wanted)
    return handoffs[choices.indexOf((await dialogs.show(undefined, (ui) => ui.select("Hand on to", choices))) ?? "")];
  const found = handoffs.find(({ role, label }, index) =>
    [`${index + 1}`, role, label].some((name) => name?.toLowerCase() === wanted),
  );
  if (!found) throw new UsageError(`no handoff is called that. There are: ${someOf(choices)}.`);
  return found;
}
