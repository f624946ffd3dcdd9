// Finds the other names of secret files, which a cover over one name does not hide.
import { spawnSync } from 'node:child_process';
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../base/user-error.ts';
import { inheritedEnvironment, systemProgram } from './environment.ts';
import { isWithinAny } from './path-policy.ts';

/** Keys lie near the top of a hidden folder. Further down are caches, which are large. */
const DEPTH = 2;
const SEARCH_MS = 10_000;

export const inodeOf = ({ dev, ino }: Stats): string => `${dev} ${ino}`;

function linkedFiles(path: string, depth: number): Stats[] {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isFile()) return stats.nlink > 1 ? [stats] : [];
    if (!stats?.isDirectory() || depth === 0) return [];
    return readdirSync(path).flatMap((name) => linkedFiles(join(path, name), depth - 1));
  } catch {
    // What this user cannot read, its sandboxes cannot either.
    return [];
  }
}

/** The secret files that have a second name. There are usually none. */
export function linkedInodes(secrets: string[]): Set<string> {
  return new Set(secrets.flatMap((path) => linkedFiles(path, DEPTH)).map(inodeOf));
}

/** The hard links to `secrets` under `folders`. The whole disk is too large to search. */
export function hardLinksTo(secrets: string[], folders: string[]): string[] {
  const tops = folders.filter((folder) => folder !== '/');
  const inodes = linkedInodes(secrets);
  if (inodes.size === 0 || tops.length === 0) return [];
  const numbers = [...inodes].flatMap((inode) => ['-o', '-inum', inode.replace(/.* /, '')]).slice(1);
  const args = [...tops, '-xdev', '(', ...numbers, ')', '-print0'];
  const { stdout, error } = spawnSync(systemProgram('find', 'findutils'), args, {
    encoding: 'utf8',
    env: inheritedEnvironment(),
    timeout: SEARCH_MS,
  });
  if (error) {
    throw new UserError(
      `A secret file has hard links, and ${tops.join(', ')} could not be searched for them (${error.message}). Name a smaller folder`,
    );
  }
  const isLink = (path: string): boolean => linkedFiles(path, 0).some((stats) => inodes.has(inodeOf(stats)));
  return stdout.split('\0').filter((path) => isLink(path) && !isWithinAny(path, secrets) && !folders.includes(path));
}
