import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { bearer } from '../support/http.ts';
import { cleanEnv, eventually, PINION } from '../support/processes.ts';
import { needsSandbox } from '../support/shell.ts';
import { DAY_MS, FOR_HOURS, runsAt, site } from './site.ts';

const filesOf = ({ folder }, run) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => path.includes(run))
    .map((path) => join(folder, path));
const journalOf = (here, run) =>
  filesOf(here, run).find((path) => path.includes('/journals/') && path.endsWith('.log'));

describe('the limits of runs', { concurrency: 3 }, () => {
  test('a credential may have only so many unfinished runs', async (t) => {
    const here = site(t);
    const server = await here.serve(['--max-runs=3'], { env: { PINION_TOKEN: 'other' } });
    const starts = Array.from({ length: 6 }, () =>
      server.result('bin__js_execute', { script: FOR_HOURS, background: true }),
    );
    const replies = await Promise.all(starts);
    const runs = replies.flatMap(({ structuredContent }) => structuredContent?.run ?? []);
    assert.equal(runs.length, 3);
    assert.match(replies.find(({ isError }) => isError).content[0].text, /3 unfinished runs.*--max-runs/);
    await runsAt(server, bearer('other')).js(FOR_HOURS);
    await server.text('bin__run_cancel', { run: runs[0] });
    await server.js(FOR_HOURS);
  });

  test("a journal has a limit, and so have a credential's runs together", async (t) => {
    const here = site(t);
    const server = await here.serve(['--run-journal-mb=1', '--runs-disk-mb=2'], { env: { PINION_TOKEN: 'other' } });
    const script = 'for (let id = 0; ; id++) await tools.mcp__s__write({id, size: 300000})';
    assert.match((await server.end(await server.js(script))).text, /limit of 1 MB.*--run-journal-mb/);
    assert.equal(here.calls().length, 4);
    assert.match((await server.end(await server.js(script))).text, /limit of 2 MB of disk/);
    assert.match(await server.text('bin__js_execute', { script: '1', background: true }), /--runs-disk-mb/);
    await runsAt(server, bearer('other')).js('1');
  });

  test('more runs than may be awake wait their turn', async (t) => {
    const here = site(t);
    const server = await here.serve();
    const runs = [];
    const params = (id) => ({ tool_path: 'mcp__s__write', params: { id, until: JSON.parse(here.gate) } });
    for (let id = 0; id < 258; id++) runs.push(await server.start('bin__exec_tool', params(id)));
    await eventually(() => here.calls().length === 256);
    await eventually(async () => /waits its turn/.test((await server.look(runs[257])).reason));
    here.openGate();
    for (const run of runs) assert.equal((await server.end(run)).status, 'done');
    assert.equal(here.calls().length, 258);
  });

  test('all of a run is deleted some days after it ends', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const [old, recent] = [await first.js('1'), await first.js('2')];
    await Promise.all([first.end(old), first.end(recent)]);
    await first.stop();
    here.edit(old, { updated_at: new Date(Date.now() - 7.1 * DAY_MS).toISOString() });
    here.edit(recent, { updated_at: new Date(Date.now() - 6.9 * DAY_MS).toISOString() });
    const second = await here.serve();
    await eventually(() => filesOf(here, old).length === 0);
    assert.match(await second.text('bin__run_wait', { run: old }), /There is no run/);
    assert.equal((await second.look(recent)).status, 'done');
  });

  test('a torn last entry is dropped, and other damage fails that run alone', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const harms = {
      torn: (run) => appendFileSync(journalOf(here, run), '0123'),
      changed: (run) =>
        writeFileSync(
          journalOf(here, run),
          readFileSync(journalOf(here, run), 'latin1').replace('changed', 'chanced'),
          'latin1',
        ),
      missing: (run) => rmSync(journalOf(here, run)),
      record: (run) => writeFileSync(here.recordPath(run), '{"format":1,'),
      newer: (run) => here.edit(run, { format: 2 }),
    };
    const runs = [];
    for (const id of Object.keys(harms)) {
      runs.push(
        await first.js(
          `await tools.mcp__s__write({id: '${id}'}); await tools.mcp__s__put({id: '${id}', until: ${here.gate}});`,
        ),
      );
      await here.called(`put ${id}`);
    }
    await first.stop();
    for (const [index, harm] of Object.values(harms).entries()) harm(runs[index]);
    here.openGate();
    const second = await here.serve();
    const [torn, ...rest] = await Promise.all(runs.map(second.end));
    assert.equal(torn.status, 'done');
    for (const { status, text } of rest) assert.deepEqual([status, /damaged/.test(text)], ['failed', true]);
    assert.equal(here.calls().filter((line) => line.startsWith('write')).length, runs.length);
  });

  test('a run under which Pinion keeps dying is given up', async (t) => {
    const here = site(t);
    let server = await here.serve();
    const run = await server.js(`await tools.mcp__s__read({id: 1, until: ${here.gate}})`);
    for (let tries = 1; tries <= 8; tries++) {
      await eventually(() => here.calls().length === tries);
      await server.stop();
      server = await here.serve();
    }
    assert.match((await server.end(run)).text, /Pinion died 8 times in a row/);
    assert.equal(here.calls().length, 8);
  });

  test('a full disk pauses a run before its next write, and refuses a new run', needsSandbox, async (t) => {
    const here = site(t);
    mkdirSync(here.folder);
    const small = ['--die-with-parent', '--dev-bind', '/', '/', '--size', '4194304', '--tmpfs', here.folder];
    const command = ['sh', '-c', 'echo "pid $$" >&2; exec "$@"', 'sh', process.execPath, ...PINION];
    const child = spawn(
      'bwrap',
      [...small, ...command, 'serve', '--port=0', '--anonymous=basic,gateway', ...here.flags],
      { env: cleanEnv() },
    );
    t.after(() => child.kill('SIGKILL'));
    let stderr = '';
    child.stderr.on('data', (part) => {
      stderr += part;
    });
    const [, pid, url] = await eventually(() => /pid (\d+).*(http:\S+)/s.exec(stderr));
    const server = runsAt({ url });
    const run = await server.js(`
      await tools.mcp__s__write({id: 1, size: 1000000, until: ${here.gate}});
      await tools.mcp__s__write({id: 2});`);
    await here.called('write 1');
    const unwanted = await server.js(`
      await tools.mcp__s__read({id: 3, size: 1000000, until: ${here.gate}});
      await tools.mcp__s__write({id: 4});`);
    await here.called('read 3');
    const filler = `/proc/${pid}/root${here.folder}/filler`;
    assert.throws(() => writeFileSync(filler, Buffer.alloc(4194304)), /ENOSPC/);
    here.openGate();
    await eventually(async () => /paused until the disk has room/.test((await server.look(run)).reason));
    assert.match(await server.text('bin__js_execute', { script: '1', background: true }), /disk is full/);
    assert.match(await server.text('bin__run_cancel', { run: unwanted }), /could not be stored.*disk is full/);
    assert.deepEqual(here.calls(), ['write 1', 'read 3']);
    rmSync(filler);
    assert.equal((await server.end(run)).status, 'done');
    assert.equal((await server.end(unwanted)).status, 'cancelled');
    assert.deepEqual(here.calls(), ['write 1', 'read 3', 'write 2']);
  });
});
