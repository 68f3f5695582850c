// Finds the bundle that matches the source, and has it built if there is none. A checkout runs this at every start of Pi.
// It is CommonJS because that loads in a fraction of the time.
const { createHash } = require("node:crypto");
const { existsSync, readdirSync, statSync } = require("node:fs");
const { join } = require("node:path");

const ROOT = join(__dirname, "../");

/** npm rewrites the second whenever it changes a library. */
const OTHER_INPUTS = ["scripts/build.js", "node_modules/.package-lock.json"];

const filesIn = (folder) =>
  readdirSync(ROOT + folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
  );

/** Each state of the source has a folder of its own. Like a folder of src/, it is two levels below the package. */
exports.currentBundle = async () => {
  const stamps = [...filesIn("src"), ...OTHER_INPUTS].map((path) => {
    const stats = statSync(ROOT + path, { throwIfNoEntry: false });
    return `${path} ${stats?.size} ${stats?.mtimeMs}`;
  });
  const stamp = createHash("sha256").update(stamps.join("\n")).digest("hex").slice(0, 12);
  const path = `${ROOT}dist/${stamp}/index.js`;
  if (!existsSync(path)) await (await import("./build.js")).build(path);
  return path;
};
