import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { loadUws } from '../../src/transport/http/uws-binding.ts';

/** Options for a test that needs something. In CI it runs regardless, and fails. */
export function needs(present, what) {
  return { skip: present || process.env.CI ? false : `${what} is not installed` };
}

export function needsProgram(name) {
  return needs(spawnSync('sh', ['-c', 'command -v "$0"', name]).status === 0, name);
}

/** The folder of Node 22 and npm 12, which `make test` fetches. */
export const NEWER_BIN = join(import.meta.dirname, '../../build/node-22/node_modules/.bin');
export const NEWER_NODE = join(NEWER_BIN, 'node');
export const needsNewerNode = needs(spawnSync(NEWER_NODE, ['--version']).status === 0, 'A Node 22 that runs here');

export const needsRoot = { skip: process.getuid() === 0 || process.env.CI ? false : 'it needs root' };

/** TEST_ENGINES=node is for a Node that no build of uWebSockets.js serves. */
export const ENGINES = (process.env.TEST_ENGINES ?? 'uws,node')
  .split(',')
  .map((engine) => ({ engine, options: needs(engine === 'node' || loadUws(), 'uWebSockets.js') }));
