// The supported versions of Node that Pinion is also measured on.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

export type NodeMajor = 22 | 24;

/** Has the Makefile fetch a Node, once, and gives its path. */
export function fetchNode(major: NodeMajor): string {
  const root = join(import.meta.dirname, '..');
  execFileSync('make', ['--silent', `build/node-${major}/.installed`], { cwd: root, stdio: ['ignore', 2, 2] });
  return join(root, `build/node-${major}/node_modules/.bin/node`);
}
