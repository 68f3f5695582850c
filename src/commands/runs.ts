// `runs`: lists subagents' runs, and reads, steers, stops or applies one.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { deliveredIn } from "../subagents/left-over.ts";
import type { RunRecord } from "../subagents/record.ts";
import { figuresOf } from "../ui/run-lines.ts";
import { didYouMean, nearest, UsageError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { columns, defineCommand, type Report } from "./command.ts";
import { factsOf } from "./run.ts";
import { browseByDialogs, describeDiff, describeRun, openScreen } from "./runs-browse.ts";
import { RunList } from "./runs-list.ts";

const ACTIONS = ["steer", "stop", "diff", "apply"] as const;
/** The user has seen it all on the screen. */
const NOTHING_MORE: Report = { json: {}, text: "" };

export const listRuns = defineCommand({
  name: "runs",
  takes: "[RUN]",
  does: "List subagents' runs, or read one by its id or handle",
  options: {
    steer: { value: "TEXT", help: "Tell it this before its next request" },
    stop: { help: "Stop it" },
    diff: { help: "Print what it has changed" },
    apply: { help: "Apply its branch to the working files" },
    all: { help: "In Pi: list the runs of the project's other conversations too" },
  },
  async run({ runs, ctx, inventory, dialogs, args: [name], options }) {
    const [action, another] = ACTIONS.filter((each) => options[each] !== undefined);
    if (another) throw new UsageError(`--${action} and --${another} cannot be given together.`);
    if (action && name === undefined) throw new UsageError(`--${action} needs a run's id or handle.`);
    if (options.steer?.trim() === "") throw new UsageError("--steer needs a text.");

    // Another Pi may have been killed since this one started.
    const { undelivered } = await runs.history.leftOver();
    const stored = runs.history.list();
    const project = new RunList(runs, stored);
    const isOurs = belongsTo(ctx);
    const found = name === undefined ? undefined : find(project.records(), name, isOurs);
    if (found && action) return act(project, found.id, action, options.steer ?? "");

    const alsoListed = new Set([found, ...undelivered].map((record) => record?.id));
    const isListed = (record: RunRecord) =>
      isOurs(record) || alsoListed.has(record.id) || alsoListed.has(record.parent ?? "");
    const list = options.all || !ctx.hasUI ? project : new RunList(runs, stored.filter(isListed));
    const records = list.records();
    const mayAsk = ctx.hasUI && !("json" in options) && records.length > 0;
    if (mayAsk && inventory.hasTerminal) return openScreen(dialogs, list, found?.id).then(() => NOTHING_MORE);
    if (found) return { json: { run: jsonOf(found) }, text: describeRun(list, found.id) };
    if (mayAsk) return browseByDialogs(ctx, dialogs, list).then(() => NOTHING_MORE);
    const none = stored.length
      ? "This conversation has no runs. /roles runs --all lists the project's."
      : "This project has no runs.";
    return { json: { runs: records.map(jsonOf) }, text: table(list) || none };
  },
});

/** A fork has an id of its own, but holds the results of the conversation that it came from. */
function belongsTo({ sessionManager }: ExtensionContext): (record: RunRecord) => boolean {
  const inherited = deliveredIn(sessionManager.getEntries());
  return ({ id, parent = id, conversation }) =>
    conversation === sessionManager.getSessionId() || inherited.has(id) || inherited.has(parent);
}

/** Handles repeat. One stands for its latest run, this conversation's first, unless that leaves a doubt. */
function find(records: RunRecord[], name: string, isOurs: (record: RunRecord) => boolean): RunRecord {
  const named = records.filter(({ id, handle }) => id === name || handle === name.toLowerCase());
  const own = named.filter(isOurs);
  const candidates = [own.filter(({ parent }) => !parent), own, named].find(({ length }) => length) ?? [];
  const [found] = candidates;
  if (!found) {
    const names = records.flatMap(({ id, handle }) => (handle ? [id, handle] : id));
    throw new UsageError(`there is no run "${name}" in this project.${didYouMean(nearest(name, names))}`);
  }
  const rival = candidates.find(({ handleOwner }) => handleOwner !== found.handleOwner);
  if (rival)
    throw new UsageError(
      `several agents have had the handle "${name}". Give an id, such as ${found.id} or ${rival.id}.`,
    );
  return found;
}

async function act(list: RunList, id: string, action: (typeof ACTIONS)[number], words: string): Promise<Report> {
  if (action === "diff") {
    const diff = await list.diff(id);
    return { json: { ok: true, run: jsonOf(list.record(id)), diff }, text: describeDiff(diff) };
  }
  const text = action === "steer" ? list.steer(id, words) : await list[action](id);
  return { json: { ok: true, run: jsonOf(list.record(id)) }, text };
}

const jsonOf = (record: RunRecord) => ({
  id: record.id,
  role: record.role,
  handle: record.handle ?? null,
  status: record.status,
  task: record.task,
  ...factsOf(record),
  applied: record.branch?.applied ?? false,
  reason: record.reason ?? null,
  parent: record.parent ?? null,
  startedAt: record.startedAt,
  endedAt: record.endedAt ?? null,
});

function table(list: RunList): string {
  const rows = list.lines().map((run) => {
    const { id, depth, label, state, task } = run;
    return [id, "  ".repeat(depth) + label, state, figuresOf(run).at(-1) ?? "", oneLine(task, 60)];
  });
  return columns(rows).join("\n");
}
