// An app on Pi's SDK. `SETUP` is source for its options: `{loader, session, binds}`.
import * as fs from "node:fs";

const sdk = await import(process.env.PI_SDK);
const {
  loader: more = {},
  session: options = {},
  binds = true,
} = new Function("fs", `return ${process.env.SETUP}`)(fs);
const agentDir = process.env.APP_AGENT_DIR;
const resourceLoader = new sdk.DefaultResourceLoader({ cwd: process.cwd(), agentDir, ...more });
await resourceLoader.reload();
const { session } = await sdk.createAgentSession({
  agentDir,
  resourceLoader,
  sessionManager: sdk.SessionManager.inMemory(),
  ...options,
});
if (binds) await session.bindExtensions({});
await session.prompt("hello");
process.exit();
