import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { folderWith, unruly } from '../support/gateway.ts';
import { bearer, EVENTS, open, rawSocket, readEvents } from '../support/http.ts';
import { ENGINES, needsProgram } from '../support/needs.ts';
import { cleanEnv, descendantsOf, eventually, isRunning, scratch, start, writeTree } from '../support/processes.ts';
import { tokenRecord } from '../support/tokens.ts';

const cases = [
  ...ENGINES.map(({ engine, options }) => [engine, 'wasm', options]),
  ['node', 'tcl', needsProgram('tclsh')],
];

for (const [httpEngine, runtime, options] of cases) {
  test(`close leaves nothing, so the process ends by itself, on ${httpEngine} with ${runtime}`, options, async (t) => {
    const servers = folderWith({ a: unruly('stubborn'), mute: unruly('mute') });
    const dataDir = writeTree({ 'tokens/ci.json': tokenRecord('ci', 'ci') }, servers);
    const settings = { dataDir, httpEngine, runtime, shell: true, sandbox: 'off', drainS: 0 };
    const program = start([join(import.meta.dirname, 'busy-program.mjs'), JSON.stringify(settings)], {}, scratch());
    t.after(program.stop);
    const lines = [];
    createInterface({ input: program.child.stdout }).on('line', (line) => lines.push(line));
    const url = await eventually(() => lines[0] ?? (program.child.exitCode !== null && assert.fail(program.stderr)));
    const stream = readEvents(await open(url, { method: 'GET', headers: { ...EVENTS, ...bearer('ci') } }));
    const idle = await rawSocket(Number(new URL(url).port));
    t.after(() => idle.socket.destroy());
    const descendants = descendantsOf(program.child.pid);

    program.child.stdin.end();
    await eventually(() => program.child.exitCode !== null, 'the end of the process');
    assert.deepEqual(await program.exited, [0, null], program.stderr);
    assert.equal(program.stderr, '');
    const { before, during, after, timers } = JSON.parse(lines[1]);
    assert.ok(during.children > 0 && during.watches > 0 && during.sockets > before.sockets);
    assert.deepEqual({ ...after, timers }, { ...before, timers: 0 });
    assert.deepEqual(readdirSync(join(dataDir, 'running')), []);
    await eventually(() => stream.closed && !descendants.some(isRunning));
  });
}

for (const { engine, options } of ENGINES) {
  test(`an instance that has closed leaves memory on ${engine}`, options, () => {
    const auditLog = join(scratch(), 'audit');
    const settings = { dataDir: scratch(), httpEngine: engine, shell: true, sandbox: 'off', auditLog };
    const args = ['--expose-gc', join(import.meta.dirname, 'cycles-program.mjs'), JSON.stringify(settings)];
    const { stdout, stderr } = spawnSync(process.execPath, args, { env: cleanEnv(), cwd: scratch(), encoding: 'utf8' });
    assert.equal(stdout, '0\n', stderr);
  });
}
