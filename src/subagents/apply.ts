// Merges a child's branch into working files. The merge is made in git's object store first, so a conflict changes nothing.
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import { RoleError } from "../util/errors.ts";
import { tryLock } from "../util/lock.ts";
import { type Branch, tipOf } from "./branches.ts";
import { type Checkout, commitTree, findCheckout, git, gitList, rawPath, rawRecords, readable, runGit } from "./git.ts";
import { foldersAbove, NOT_SPARSE, snapshot, statOf, withSnapshot } from "./snapshot.ts";

const PATIENCE_MS = 60_000;
const oneAtATime = pLimit(1);

/** An empty file, since a ref would keep the commit alive after the user has deleted its branch. */
const appliedMark = (repository: string, tip: string): string => join(repository, "pi-roles", "applied", tip);

/** Changes only working files, and none if there are conflicts. Those are named relative to `branch.origin`. */
export async function applyBranch(branch: Branch): Promise<{ conflicts: string[] }> {
  const tip = await tipOf(branch);
  const checkout = await findCheckout(branch.origin).catch(() => undefined);
  if (checkout?.folder !== branch.origin) {
    throw new RoleError(
      "NOT_ALLOWED",
      `${branch.name} was made for the working tree ${branch.origin}, which is gone. To take its changes elsewhere, run: git cherry-pick -n ${branch.base}..${branch.name}`,
    );
  }
  const conflicts = await alone(checkout, () =>
    withSnapshot(checkout, tip, async (ours, copy) => {
      const { tree, conflicts } = await merge(checkout, branch.base, ours, tip);
      if (conflicts) return conflicts.length ? conflicts : branch.files;
      const blocked = await inTheWay(checkout, ours, tree);
      if (blocked.length) return blocked;
      // Git first checks that no file which it is to write has changed since the snapshot.
      await git(copy, ["read-tree", "-m", "-u", ours, tree], { config: NOT_SPARSE, uninterrupted: true });
      const mark = appliedMark(branch.repository, tip);
      await mkdir(dirname(mark), { recursive: true });
      await writeFile(mark, "");
      return [];
    }),
  );
  return { conflicts };
}

/** Whether the changes from `base` to `tip` were applied by us, or have reached the checkout some other way. */
export async function isApplied(checkout: Checkout, base: string, tip: string): Promise<boolean> {
  if (await statOf(appliedMark(checkout.repository, tip))) return true;
  const { code } = await runGit(checkout, ["merge-base", "--is-ancestor", tip, "HEAD"], { codes: [0, 1, 128] });
  if (code === 0) return true;
  const ours = await snapshot(checkout, tip);
  const { tree, conflicts } = await merge(checkout, base, ours, tip);
  return !conflicts && tree === ours;
}

/** Two merges into one tree at once would each write over the other's changes. */
function alone<T>({ folder, gitDir }: Checkout, job: () => Promise<T>): Promise<T> {
  return oneAtATime(async () => {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const lock = tryLock(join(gitDir, "pi-roles-apply"));
      if (typeof lock !== "string") return job().finally(lock);
      if (Date.now() > deadline) {
        throw new RoleError("NOT_ALLOWED", `${lock} is applying a branch to ${folder}. Try again when it has ended.`);
      }
      await setTimeout(50);
    }
  });
}

async function merge(checkout: Checkout, base: string, ours: string, tip: string) {
  // Before git 2.40 the base cannot be named, so each side becomes a commit directly on it.
  const sides = await Promise.all(
    [ours, `${tip}^{tree}`].map((tree) => commitTree(checkout, tree, base, "Merge side")),
  );
  const { output, code } = await runGit(
    checkout,
    ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...sides],
    { codes: [0, 1], config: { "merge.renames": "true", "merge.directoryRenames": "false" } },
  );
  const [tree = "", ...names] = rawRecords(output);
  // Where a file meets a folder, git calls the file "name~commit".
  const conflicts = new Set(names.map((name) => readable(name).replace(/~[0-9a-f]{40,}$/, "")));
  return { tree, conflicts: code ? [...conflicts] : undefined };
}

/** What lies where the merge adds a file, unknown to the snapshot. Git would overwrite it if it is ignored. */
async function inTheWay(checkout: Checkout, ours: string, merged: string): Promise<string[]> {
  const changes = (kind: string) =>
    gitList(checkout, ["diff-tree", "-r", "--name-only", `--diff-filter=${kind}`, ours, merged]);
  const deleted = new Set(await changes("D"));
  const isLeft = async (name: string): Promise<boolean> => {
    const path = rawPath(checkout.folder, name);
    const stats = await statOf(path);
    if (!stats?.isDirectory()) return Boolean(stats) && !deleted.has(name);
    for (const entry of await readdir(path, "latin1")) if (await isLeft(`${name}/${entry}`)) return true;
    return false;
  };
  const blocked = new Set<string>();
  for (const name of await changes("A")) {
    for (const step of [...foldersAbove(name), name]) {
      if (step !== name && (await statOf(rawPath(checkout.folder, step)))?.isDirectory()) continue;
      if (await isLeft(step)) blocked.add(readable(step));
      break;
    }
  }
  return [...blocked];
}
