// A catalog and a preparation without Pi, for unit tests.
import { loadCatalog } from "../../src/catalog/catalog.ts";
import { decide } from "../../src/policy/decide.ts";
import { pathsFor } from "../../src/policy/paths.ts";
import { toolNames } from "../../src/prepare/agent.ts";
import { policyIn, prepareAgent } from "../../src/prepare/prepare.ts";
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
  const place = { agentDir, root, cwd: root, trust, projects: [{ root, trust }], contributed: [] };
  const catalog = () => loadCatalog(place);
  const surroundings = {
    cwd: root,
    root,
    pathsFor,
    skills: () => [],
    protectedPaths: () => [agentDir],
    hasSandbox: () => true,
  };
  const context = (more = {}) => ({ ...INVENTORY, surroundings, catalog: catalog(), ...more });
  const prepare = (name, options = {}, more = {}) => prepareAgent({ role: name, ...options }, context(more));
  const policy = (lists, more = {}) => policyIn({ ...INVENTORY, surroundings: { ...surroundings, ...more } }, lists);
  return {
    ...place,
    place,
    top,
    catalog,
    context,
    prepare,
    policy,
    /** The verdict on one call under a role or a preparation. `argument` is the command or the path. */
    verdict: (agent, tool, argument = "") =>
      decide(policy((agent.limits ? agent : prepare(agent)).limits), {
        tool,
        input: { command: argument, path: argument },
      }).verdict,
    tools: (...args) => toolNames(prepare(...args)),
    skills: (...args) => prepare(...args).skills.map(({ name }) => name),
    names: () =>
      catalog()
        .entries()
        .filter(({ source }) => source !== "shipped")
        .map(({ name }) => name),
  };
}
