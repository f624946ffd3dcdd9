import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith, unruly } from '../support/gateway.ts';
import { needsProgram } from '../support/needs.ts';
import { cleanEnv, eventually, PINION, scratch } from '../support/processes.ts';
import { NEEDS_WORKER, withCalls } from '../support/tcl.ts';

/** The limit does not bind root, so there the server runs as another user who may still use the test's files. */
const AS_USER =
  process.getuid() === 0
    ? ['setpriv', '--reuid=54321', '--inh-caps=+dac_override', '--ambient-caps=+dac_override']
    : [];
const CALLS = [
  ['shell_run', { command: 'echo $((6 * 7))' }, /^42/],
  ['mcp__u__echo', { text: 'relayed' }, /^relayed$/],
  ['search_files', { pattern: 'a' }, /^No matches/],
  ['bin__tcl_execute', { script: NEEDS_WORKER }, /^ran$/],
];

test('with no processes the errors are true, and afterwards everything works', needsProgram('prlimit'), async (t) => {
  const folder = folderWith({ u: { ...unruly(), auto_start: false } });
  const flags = ['--port=0', '--shell', '--sandbox=off', '--anonymous=basic,gateway,shell', `--data-dir=${folder}`];
  const [program, ...args] = [...AS_USER, process.execPath, ...PINION, 'serve', ...flags];
  const child = spawn(program, args, { env: cleanEnv(), cwd: scratch() });
  t.after(() => child.kill('SIGKILL'));
  let stderr = '';
  child.stderr.on('data', (part) => {
    stderr += part;
  });
  const server = withCalls({ url: `${await eventually(() => /http:\/\/\S+:\d+/.exec(stderr)?.[0])}/mcp` });
  const prlimit = (...words) => {
    const [name, ...rest] = [...AS_USER, 'prlimit', `--pid=${child.pid}`, ...words];
    return execFileSync(name, rest, { encoding: 'utf8' }).trim();
  };
  await eventually(() => existsSync(join(folder, 'running')));
  const usual = prlimit('--nproc', '--noheadings', '--output=SOFT');
  prlimit('--nproc=1:');
  for (const [name, given] of CALLS) assert.match((await server.call(name, given)).text, /no more processes/, name);
  prlimit(`--nproc=${usual}:`);
  for (const [name, given, wanted] of CALLS) assert.match((await server.call(name, given)).text, wanted, name);
});
