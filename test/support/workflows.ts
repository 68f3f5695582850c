// A stand-in for pi-extensible-workflows that follows its registry's contract. Its `workflow` tool answers with
// the configuration that the hooks leave.
const SLOT = Symbol.for("pi-extensible-workflows.workflow-registry");
const KEYS = ["version", "headline", "source", "agentPreparationHooks"];

export default function workflows(pi) {
  const hooks = process.env.ROLES_HOOK_TAKEN ? [{ name: "roles", prepare() {} }] : [];
  const api = {
    frozen: false,
    agentPreparationHooks: () => hooks,
    register(extension) {
      if (api.frozen) throw new Error("REGISTRY_FROZEN");
      const wellFormed =
        /^\d+\.\d+\.\d+$/.test(extension.version) &&
        extension.headline &&
        extension.source.endsWith("/pi-roles/index.ts");
      if (!wellFormed || Object.keys(extension).some((key) => !KEYS.includes(key))) throw new Error("INVALID_METADATA");
      for (const [name, hook] of Object.entries(extension.agentPreparationHooks)) {
        if (hooks.some((other) => other.name === name)) throw new Error("DUPLICATE_NAME");
        hooks.push({ name, ...hook });
      }
    },
  };
  globalThis[SLOT] = { api, activeHosts: 1 };
  pi.on("session_start", () => {
    api.frozen = true;
  });

  pi.registerTool({
    name: "workflow",
    label: "workflow",
    description: "Prepares one agent",
    parameters: { type: "object", properties: {} },
    async execute(_id, options, signal, _onUpdate, ctx) {
      // `defaults` stands for the selectors in the workflow's settings.
      const { model, defaults = [], skills = [] } = options;
      const tools = [...defaults, ...(options.tools ?? [])];
      const configuration = {
        ...(model && { model }),
        tools,
        skills,
        extensions: [],
        systemPromptAppend: "",
        settings: {},
      };
      const context = Object.freeze({
        options,
        cwd: "/a/worktree",
        projectCwd: ctx.cwd,
        projectTrusted: true,
        defaults: { model: { provider: "test", model: "first" } },
        capabilities: {
          tools: pi.getActiveTools().filter((name) => name !== "workflow"),
          skills: ["lint", "deploy"],
          extensions: [],
        },
        availableModels: new Set(["test/first", "test/second"]),
        signal,
        mode: "execution",
      });
      try {
        for (const hook of hooks) await hook.prepare(configuration, context);
      } catch (error) {
        throw new Error(`${error.code} ${error.message}`);
      }
      if (Object.values(configuration).includes(undefined)) throw new Error("not plain JSON");
      return { content: [{ type: "text", text: JSON.stringify(configuration) }], details: {} };
    },
  });
}
