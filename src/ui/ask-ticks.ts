// Lets the user change a checklist: on one screen in the terminal, and through plain selects over RPC.
import type { ExtensionUIContext } from "@mariozechner/pi-coding-agent";
import { oneLine } from "../util/text.ts";
import { Checklist } from "./checklist.ts";
import { box, type Group, share, type Ticks, tickedIn, toggleAll, toggleGroup } from "./ticks.ts";

const ACCEPT = "Accept";

/** Says whether the user accepted. */
export async function askTicks(ui: ExtensionUIContext, hasTerminal: boolean, ticks: Ticks): Promise<boolean> {
  if (hasTerminal) {
    return ui.custom<boolean>(
      (tui, theme, keys, done) => new Checklist({ ticks, theme, keys, done, screenRows: () => tui.terminal.rows }),
    );
  }
  const [only] = ticks.groups;
  if (only && !ticks.rename) return selectItems(ui, ticks, only, ACCEPT);
  for (;;) {
    const labels = ticks.groups.map(
      (group) => `${box(tickedIn(group).length > 0)} ${group.name}: ${share(group)} skills`,
    );
    const answer = await ui.select([ticks.title, ...ticks.intro].join("\n"), [ACCEPT, ...labels]);
    const group = ticks.groups[labels.indexOf(answer ?? "")];
    if (!group) return answer === ACCEPT;
    await changeGroup(ui, ticks, group);
  }
}

async function changeGroup(ui: ExtensionUIContext, ticks: Ticks, group: Group): Promise<void> {
  const toggle = tickedIn(group).length ? "Untick" : "Tick";
  const answer = await ui.select(`${group.about}\n${ticks.total(group)}`, [toggle, "Rename", "Choose its skills"]);
  if (answer === toggle) toggleGroup(group);
  else if (answer === "Rename") {
    const name = (await ui.input(`New name for ${group.name}`))?.trim();
    const problem = name && ticks.rename?.(group, name);
    if (problem) ui.notify(problem, "warning");
  } else if (answer) await selectItems(ui, ticks, group, "Back");
}

async function selectItems(ui: ExtensionUIContext, ticks: Ticks, group: Group, end: string): Promise<boolean> {
  for (;;) {
    const labels = group.items.map(({ ticked, name, figures }) => {
      return `${box(ticked)} ${oneLine(name)} (${figures
        .map((figure) => figure.trim())
        .filter(Boolean)
        .join(", ")})`;
    });
    const answer = await ui.select(`${ticks.title}\n${ticks.total(group)}`, [end, ...labels]);
    const item = group.items[labels.indexOf(answer ?? "")];
    if (!item) return answer === end;
    toggleAll([item]);
  }
}
