import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer } from '../support/http.ts';
import { runPinion, scratch, writeTree } from '../support/processes.ts';
import { ADMIN, ownServer, withCalls } from '../support/tcl.ts';

const idIn = (text) => /run_\w+/.exec(text)[0];

function setUp(files = {}) {
  const cwd = writeTree(files);
  const flag = `--data-dir=${scratch()}`;
  const env = { HOME: scratch() };
  const cli = (...words) => runPinion([flag, ...words], { cwd, env });
  const serve = (t) => ownServer(t, { args: [flag, ...ADMIN], env });
  return { cli, serve, show: (run) => JSON.parse(cli('runs', 'show', run, '--json').stdout) };
}

test('run takes a file in any of the languages, and says what is wrong with one', () => {
  const { cli } = setUp({
    'a.js': '\ufeff#!/usr/bin/env -S pinion run\r\nreturn await tools.echo({ text: "é" })',
    'b.TS': 'const n: number = 2;\nreturn n * 2',
    'c__d.tcl': 'expr {2 + 3}\r\n',
    'fails.mjs': '#!/bin/x\nthrow new Error("no")',
    'a.py': '',
    'wide.js': Buffer.from('\ufeffreturn 1', 'utf16le'),
  });
  assert.deepEqual(
    ['a.js', './b.TS', 'c__d.tcl'].map((file) => cli('run', file).stdout),
    ['é\n', '4\n', '5\n'],
  );
  for (const [words, message] of [
    [['fails.mjs'], /line 2: no/],
    [['missing.js'], /Cannot read the script missing.js: there is no such file/],
    [['a.py'], /must end in .js, .ts or .tcl/],
    [['wide.js'], /not saved as UTF-8/],
    [['a.js', 'script=1'], /leave out the argument "script"/],
  ]) {
    const { status, stderr } = cli('run', ...words);
    assert.deepEqual([status, message.test(stderr)], [1, true], stderr);
  }
});

test('short commands store, show and cancel a run, and only a server takes it up', async (t) => {
  const { cli, serve, show } = setUp({ 'a.js': 'return "\\x1b[2Jdone"' });
  assert.equal(cli('runs', 'list').stdout, 'There are no runs.\n');
  const [kept, dropped] = [1, 2].map(() => idIn(cli('run', 'a.js', 'background=true').stdout));
  assert.match(cli('runs', 'cancel', dropped).stdout, new RegExp(`^Cancelled ${dropped}.*Calls answered`, 's'));
  assert.match(cli('runs', 'list').stdout, new RegExp(`^${dropped} +cancelled +bin__js_execute +local`, 'm'));
  assert.deepEqual([show(kept).result, show(kept).arguments.script], [undefined, 'return "\\x1b[2Jdone"']);

  await (await serve(t)).call('bin__run_wait', { run: kept });
  assert.deepEqual([show(kept).status, show(kept).text], ['done', '\x1b[2Jdone']);
  assert.match(cli('runs', 'show', kept).stdout, /Result:\n {2}\\u001b\[2Jdone\n$/);
  assert.match(cli('runs', 'cancel', kept).stderr, /had already ended/);
  assert.match(cli('runs', 'show', 'run_0').stderr, /There is no run run_0/);
});

test("resume takes a mended script, and keeps the first run's credential", async (t) => {
  const { cli, serve, show } = setUp({ 'bad.js': 'throw new Error("no")', 'good.js': 'return "mended"', 'a.tcl': '' });
  const server = await serve(t);
  const ann = withCalls(server, bearer(cli('token', 'create', 'ann').stdout.trim()));
  const theirs = idIn((await ann.js('throw new Error("no")', { background: true })).text);
  const own = idIn(cli('run', 'bad.js', 'background=true').stdout);
  for (const run of [theirs, own]) await server.call('bin__run_wait', { run });

  const resumed = idIn(cli('runs', 'resume', theirs, 'good.js').stdout);
  assert.equal((await ann.call('bin__run_wait', { run: resumed })).text, 'mended');
  assert.match(show(resumed).caller, /^ann#/);
  await server.stop();
  assert.equal(cli('runs', 'resume', own).status, 1);
  assert.match(cli('runs', 'resume', own, 'good.js').stdout, /^mended\n/);
  assert.match(cli('runs', 'resume', own, 'a.tcl').stderr, /cannot take its place/);
});

test('the library runs a file', async (t) => {
  const { createPinion } = await import('../../dist/index.cjs');
  const pinion = createPinion({ dataDir: scratch() });
  t.after(pinion.close);
  const { content } = await pinion.runFile(join(writeTree({ 'a.tcl': 'expr {6 * 7}' }), 'a.tcl'));
  assert.equal(content[0].text, '42');
});
