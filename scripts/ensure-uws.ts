// uWebSockets.js is published only on GitHub. If no build of it loads, this tries once to install it from there.
import { spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { loadUws, OFFICIAL_BUILD } from '../src/transport/http/uws-binding.ts';

const TIMEOUT_MS = 120_000;
const tried = `node_modules/.tried-uws-${process.versions.modules}`;

if (process.env.FETCH_UWS !== 'no' && !existsSync(tried) && !loadUws()) {
  console.error(`No build of uWebSockets.js loads on Node ${process.versions.node}; trying ${OFFICIAL_BUILD}`);
  const args = ['install', '--no-save', '--include=dev', '--ignore-scripts', OFFICIAL_BUILD];
  const { status } = spawnSync('npm', args, { stdio: 'ignore', timeout: TIMEOUT_MS });
  if (status !== 0) console.error('It could not be installed, so node:http will serve.');
  writeFileSync(tried, '');
}
