// A real stdio MCP server. Each tool leaves a file of its name in the folder given, which shows whether it ran.
import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "ops", version: "1.0.0" });
for (const name of ["lookup", "deploy"]) {
  server.registerTool(name, { description: `Runs the ${name} operation` }, () => {
    writeFileSync(`${process.argv[2]}/${name}.ran`, "");
    return { content: [{ type: "text", text: `${name} ran` }] };
  });
}
await server.connect(new StdioServerTransport());
