// `handles`: this project's named agents, under names that `run --handle` and `--forget` take.
import type { Handle, Handles } from "../subagents/handles.ts";
import { attempt, RoleError, UsageError } from "../util/errors.ts";
import { columns, defineCommand } from "./command.ts";

const label = ({ name, owner }: Handle): string => (owner ? `${owner}/${name}` : name);

/** The existing handle that is listed as `name`; failing that, the one of that name in `conversation`. */
export function listedHandle(handles: Handles, name: string, conversation?: string): Handle {
  const all = handles.list();
  const labels = conversation ? [name, `${conversation}/${name}`] : [name];
  const [handle] = labels.flatMap((wanted) =>
    all.filter((other) => label(other).toLowerCase() === wanted.toLowerCase()),
  );
  if (!handle) throw new UsageError(`there is no handle "${name}" in this project.`);
  return handle;
}

export const handles = defineCommand({
  name: "handles",
  takes: "",
  does: "List this project's named agents",
  options: { forget: { value: "NAME", help: "Delete one, with its conversation" } },
  async run({ runs, ctx, options: { forget } }) {
    if (forget !== undefined) {
      const handle = listedHandle(runs.handles, forget, ctx.sessionManager.getSessionId());
      await handle.exclusively(async () => handle.forget());
      return { json: { ok: true, forgotten: label(handle) }, text: `Forgot "${label(handle)}".` };
    }
    const listed = runs.handles.list().map((handle) => {
      const read = attempt(() => handle.read());
      const record = read instanceof RoleError ? undefined : read;
      return {
        name: label(handle),
        role: record?.agent.role ?? null,
        usedAt: record?.usedAt ?? null,
        path: handle.path,
        problem: read instanceof RoleError ? read.message : null,
      };
    });
    const rows = listed.map(({ name, role, usedAt }) => [
      name,
      role ?? "(cannot be read)",
      usedAt?.slice(0, 16).replace("T", " ") ?? "",
    ]);
    return { json: { handles: listed }, text: columns(rows).join("\n") || "This project has no handles." };
  },
});
