// A catalog and a preparation without Pi, for unit tests.
import { loadCatalog } from "../../src/catalog/catalog.ts";
import { prepareAgent, toolNames } from "../../src/prepare/prepare.ts";
import { role, scratch, writeFiles } from "./pi.ts";

const ON = ["read", "bash", "edit", "write", "delegate", "deploy", "switch_role", "load_skill", "list_roles"];
export const INVENTORY = {
  tools: [...ON.map((name) => ({ name, on: true })), ...["grep", "find", "ls"].map((name) => ({ name, on: false }))],
  skills: ["lint", "lark-doc", "lark-task", "deploy"].map((name) => ({ name, filePath: `/skills/${name}/SKILL.md` })),
  models: ["test/first", "test/second", "acme/claude-sonnet-4-20250514", "acme/claude-sonnet-4-5", "local/qwen:7b"],
};
export const EVERY_TOOL = ["read", "bash", "edit", "write", "delegate", "deploy"];

/** `roles` maps names to headers in the user's folder; `user` and `project` hold whole files. */
export function workspace(
  t,
  { roles = {}, user = {}, project = {}, settings, projectSettings, trust = "trusted" } = {},
) {
  const top = scratch(t);
  const [agentDir, root] = [`${top}/agent`, `${top}/project`];
  const files = Object.entries(roles).map(([name, header]) => [`agents/${name}.md`, role(header, `Text of ${name}.`)]);
  writeFiles(agentDir, { ...Object.fromEntries(files), ...user, "settings.json": settings ?? {} });
  writeFiles(root, { ...project, ".pi/settings.json": projectSettings ?? {} });
  const place = { agentDir, root, cwd: root, trust, projectSettings: [`${root}/.pi/settings.json`], contributed: [] };
  const catalog = () => loadCatalog(place);
  const prepare = (name, options = {}, context = {}) =>
    prepareAgent({ role: name, ...options }, { ...INVENTORY, catalog: catalog(), ...context });
  return {
    ...place,
    place,
    top,
    catalog,
    prepare,
    tools: (...args) => toolNames(prepare(...args)),
    skills: (...args) => prepare(...args).skills.map(({ name }) => name),
    names: () =>
      catalog()
        .entries()
        .filter(({ source }) => source !== "shipped")
        .map(({ name }) => name),
  };
}
