import { readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithinAny } from './hiding.ts';
import { realPath } from './path-policy.ts';

/** What a commit in a linked git worktree needs outside it. The repository's hooks and config stay read-only. */
export function worktreePaths(root: string, granted: string[]): { repository: string; writable: string[] } | undefined {
  const pathIn = (file: string): string =>
    realPath(resolve(dirname(file), readFileSync(file, 'utf8').replace('gitdir: ', '').trim()));
  try {
    const own = pathIn(join(root, '.git'));
    // A shell can rewrite .git, so only a repository that it cannot write, and that points back, is believed.
    if (isWithinAny(own, granted) || basename(dirname(own)) !== 'worktrees') return undefined;
    if (pathIn(join(own, 'gitdir')) !== join(root, '.git')) return undefined;
    const repository = dirname(dirname(own));
    return { repository, writable: [own, ...['objects', 'refs', 'logs'].map((name) => join(repository, name))] };
  } catch {
    // The root is not a linked worktree.
    return undefined;
  }
}
