// The life of an isolated child's git worktree: planned, created, and finished into a branch.
//
// Pi may be killed at any moment, and a worktree that is half there looks like one whose files the child deleted. So
// it is checked out, and later removed, under another name. Under its own name it is always whole.
import { randomBytes } from "node:crypto";
import { chmod, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { messageOf, RoleError } from "../util/errors.ts";
import { realPath } from "../util/paths.ts";
import { isApplied } from "./apply.ts";
import {
  type Branch,
  type BranchPlan,
  despiteSiblings,
  diffBetween,
  diffOfBranch,
  findBranch,
  newBranchName,
  saveBranch,
} from "./branches.ts";
import { type Checkout, commitTree, findCheckout, git, gitList, objectOf, readable } from "./git.ts";
import { snapshot, statOf } from "./snapshot.ts";

export { applyBranch } from "./apply.ts";
export { type Branch, diffOfBranch } from "./branches.ts";

/** Plain JSON. Stored before the worktree is created, it is all that `finishWorktree` needs after a crash. */
export interface Worktree extends BranchPlan {
  folder: string;
  /** The counterpart of the parent's working folder. */
  cwd: string;
  /** The user's checkout, if `origin` is another child's worktree. That will be gone, so the branch is for this one. */
  checkout?: string;
}

const ON_EVERY_CORE = { "checkout.workers": "0" };

/** Git names a worktree's entry after its folder, so a name of our own tells us which entry is ours. */
const entryName = ({ id }: Worktree): string => `pi-roles-${id}`;
const asideOf = (worktree: Worktree): string => join(dirname(worktree.folder), entryName(worktree));
/** Names the git folder outright, since the child may have removed or replaced its `.git`. */
const checkoutOf = (worktree: Worktree): Checkout => ({
  folder: worktree.folder,
  gitDir: join(worktree.repository, "worktrees", entryName(worktree)),
  repository: worktree.repository,
});

/** Takes the snapshot that the child will start from, or continues `earlier` if that is still waiting to be applied. */
export async function planWorktree(cwd: string, folder: string, name: string, earlier?: Branch): Promise<Worktree> {
  const [checkout] = await Promise.all([findCheckout(cwd), requireGit(cwd)]).catch((error) => {
    throw new RoleError(
      "NOT_ALLOWED",
      `\`isolation: worktree\` needs a git repository and git 2.38 or later. Run \`git init\`, or take \`isolation\` out of the role. ${messageOf(error)}`,
    );
  });
  const { folder: origin, repository } = checkout;
  const top = resolve(folder);
  const place = {
    id: randomBytes(8).toString("hex"),
    folder: top,
    cwd: join(top, relative(origin, realPath(cwd))),
    origin,
    repository,
  };
  const tip = earlier?.repository === repository && (await objectOf(checkout, `refs/heads/${earlier.name}`));
  if (tip && !(await isApplied(checkout, earlier.base, tip))) {
    return { ...place, base: earlier.base, start: tip, branch: earlier.name };
  }
  const [base, branch] = await Promise.all([commitAsItIs(checkout), newBranchName(repository, name)]);
  return { ...place, base, start: base, branch };
}

/** A child should not do work that cannot be applied, and `merge-tree --write-tree` came with git 2.38. */
async function requireGit(folder: string): Promise<void> {
  const version = await git({ folder }, ["version"]);
  if (version.localeCompare("git version 2.38", "en", { numeric: true }) < 0) throw new Error(`This is ${version}.`);
}

async function commitAsItIs(checkout: Checkout): Promise<string> {
  const describeHead = ["rev-list", "-1", "--ignore-missing", "--no-commit-header", "--format=%H %T", "HEAD", "--"];
  const [tree, described] = await Promise.all([snapshot(checkout), git(checkout, describeHead)]);
  const [head, committed] = described.split(" ");
  if (head && tree === committed) return head;
  return commitTree(checkout, tree, head, "Uncommitted work, as a subagent found it");
}

export async function createWorktree(worktree: Worktree): Promise<void> {
  const { folder, cwd, repository, start } = worktree;
  const { gitDir } = checkoutOf(worktree);
  const aside = asideOf(worktree);
  if ((await readdir(folder).catch(() => [])).length) {
    throw new RoleError("NOT_ALLOWED", `${folder} already holds files. Move them away, or use another folder.`);
  }
  try {
    // The lock keeps `git worktree prune` from the entry. The origin is where sparse patterns are copied from.
    const add = ["worktree", "add", "--detach", "--no-checkout", "--lock", "--reason=in use by pi-roles", aside, start];
    await despiteSiblings(async () => {
      await mkdir(aside, { recursive: true, mode: 0o700 });
      await git({ folder: worktree.origin }, add);
    });
    await git({ folder: aside, gitDir }, ["read-tree", "--reset", "-u", start], { config: ON_EVERY_CORE });
    // The parent may be in a folder that is empty or ignored.
    await mkdir(join(aside, relative(folder, cwd)), { recursive: true });
    // `git worktree move` does these two in the other order, and not in single steps.
    await writeFile(join(gitDir, "gitdir.new"), `${join(realPath(folder), ".git")}\n`);
    await rename(join(gitDir, "gitdir.new"), join(gitDir, "gitdir"));
    await rename(aside, folder);
  } catch (error) {
    // The first failure is the one to report, and `finishWorktree` removes whatever stays.
    await removeRemains(worktree).catch(() => {});
    throw asRoleError(error, `Could not create a worktree of ${repository} in ${folder}`);
  }
}

/** Turns the child's files, as they are now, into a branch and removes the worktree. It is safe to call again. */
export async function finishWorktree(worktree: Worktree, message: string): Promise<Branch | undefined> {
  try {
    const tree = await currentTree(worktree);
    if (tree) {
      await saveBranch(worktree, tree, message);
      await moveIfThere(worktree.folder, asideOf(worktree));
    } else if ((await readFile(join(worktree.folder, ".git"), "utf8").catch(() => "")).includes(entryName(worktree))) {
      throw new Error("its repository has been moved or deleted, so copy what you need from the folder");
    }
    await removeRemains(worktree);
    const origin = worktree.checkout ?? worktree.origin;
    return (await statOf(worktree.repository)) && (await findBranch({ ...worktree, origin }));
  } catch (error) {
    throw asRoleError(error, `Could not finish the worktree ${worktree.folder}, and none of its changes are lost`);
  }
}

/** All that the branch would hold if the child ended now. */
export async function diffSoFar(worktree: Worktree): Promise<string> {
  const tree = await currentTree(worktree);
  if (tree) return diffBetween(worktree.repository, worktree.base, tree);
  const branch = await findBranch(worktree);
  return branch ? diffOfBranch(branch) : "";
}

/**
 * What the child made that git ignores, such as ".env" and "node_modules/". It goes with the worktree: on a branch it
 * could be pushed. Ask before `finishWorktree`.
 */
export async function ignoredFiles(worktree: Worktree): Promise<string[]> {
  if (!(await isWhole(worktree))) return [];
  const args = ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory"];
  return (await gitList(checkoutOf(worktree), args)).map(readable);
}

/** The entry is made after the folder aside and removed before it, so a later worktree in `folder` is never taken for this one. */
async function isWhole(worktree: Worktree): Promise<boolean> {
  const { gitDir, folder } = checkoutOf(worktree);
  return Boolean(!(await statOf(asideOf(worktree))) && (await statOf(gitDir)) && (await statOf(folder)));
}

async function currentTree(worktree: Worktree): Promise<string | undefined> {
  if (!(await isWhole(worktree))) return undefined;
  const reading = snapshot(checkoutOf(worktree), worktree.start);
  await Promise.allSettled([reading]);
  // Another process may have begun to remove it while we read.
  return (await isWhole(worktree)) ? reading : undefined;
}

/** Not `git worktree prune`, which would also drop the user's own worktrees on a disk that is not mounted. */
async function removeRemains(worktree: Worktree): Promise<void> {
  const entryAside = join(worktree.repository, entryName(worktree));
  await moveIfThere(checkoutOf(worktree).gitDir, entryAside);
  for (const path of [entryAside, asideOf(worktree)]) await removeFolder(path);
}

async function removeFolder(path: string): Promise<void> {
  const remove = () => rm(path, { recursive: true, force: true, maxRetries: 5 });
  // Some tools, such as Go's module cache, leave folders that even their owner may not write.
  await remove().catch(() => makeWritable(path).then(remove));
}

async function makeWritable(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
  }
}

const moveIfThere = (from: string, to: string): Promise<void> =>
  rename(from, to).catch((error) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));

const asRoleError = (error: unknown, what: string): RoleError =>
  new RoleError(
    "NOT_ALLOWED",
    `${what}: ${messageOf(error)}${error instanceof RoleError ? "" : ". Put that right and try again."}`,
  );
