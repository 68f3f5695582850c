// An app on Pi's SDK. `SETUP` is source for its options: `{loader, session, binds, role}`.
import * as fs from "node:fs";

const sdk = await import(process.env.PI_SDK);
const {
  loader: more = {},
  session: options = {},
  binds = true,
  role,
} = new Function("fs", "sdk", `return ${process.env.SETUP}`)(fs, sdk);
const agentDir = process.env.APP_AGENT_DIR;
const resourceLoader = new sdk.DefaultResourceLoader({ cwd: process.cwd(), agentDir, ...more });
await resourceLoader.reload();
const { session } = await sdk.createAgentSession({
  agentDir,
  resourceLoader,
  sessionManager: sdk.SessionManager.inMemory(),
  ...options,
});
if (role) session.extensionRunner.setFlagValue("role", role);
if (binds) await session.bindExtensions({});
await session.prompt("hello");
process.exit();
