// RPC has no commands of its own for these.
export default function (pi) {
  pi.registerCommand("do-reload", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("do-tree", { handler: async (id, ctx) => void (await ctx.navigateTree(id)) });
}
