import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith, unruly } from '../support/gateway.ts';
import { ENGINES, needsProgram } from '../support/needs.ts';
import { ROOT, scratch } from '../support/processes.ts';
import { ok, ownServer } from '../support/tcl.ts';

const run = (program, ...args) => execFileSync(program, args, { cwd: ROOT, encoding: 'utf8' });

test('the installed tree is small and stands alone, and uninstalling keeps the data', ENGINES[0].options, async (t) => {
  const [stage, data] = [scratch(), folderWith({ a: unruly() })];
  const make = (target) => run('make', '-s', '-o', 'all', target, `DESTDIR=${stage}`, 'PREFIX=/opt/my apps');
  make('install');
  make('install');
  const prefix = join(stage, 'opt/my apps');
  const bytes = Number.parseInt(run('du', '-sb', prefix), 10);
  assert.ok(bytes <= 20e6, `The tree holds ${bytes} bytes.`);
  assert.match(
    readFileSync(join(prefix, 'lib/systemd/system/pinion.service'), 'utf8'),
    /^ExecStart=\S+ "\/opt\/my apps\/lib\/pinion\/dist\/pinion.cjs" serve$/m,
  );

  const args = ['--shell', '--sandbox=off', '--anonymous=basic,shell,gateway', `--data-dir=${data}`];
  const server = await ownServer(t, {
    engine: ENGINES[0].engine,
    program: [join(prefix, 'bin/pinion')],
    args,
    cwd: scratch(),
  });
  const script =
    'mcp::call shell_run {command {echo hi > f}}; mcp::call mcp__a__echo [list text [mcp::call search_files {pattern hi}]]';
  assert.deepEqual(await server.run(script), ok('f:1:hi'));
  make('uninstall');
  assert.equal(run('find', stage, '!', '-type', 'd'), '');
  assert.ok(existsSync(join(data, 'servers/a.json')));
});

test('the unit is hardened', needsProgram('systemd-analyze'), () => {
  const report = run('systemd-analyze', 'security', '--offline=true', 'systemd/pinion.service');
  assert.ok(Number(/exposure level for pinion.service: ([\d.]+)/.exec(report)[1]) <= 2, report);
});
