import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { StdioCaller } from '../support/callers.ts';
import { tcl, textOf } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { ROOT, scratch } from '../support/processes.ts';

const run = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd })).stdout;

/** Packing builds, so it is done in a copy: other tests are using the checkout's own build. */
function copyOfSource() {
  const copy = scratch();
  for (const name of readdirSync(ROOT)) {
    if (!['.git', 'node_modules', 'dist', 'build'].includes(name))
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  return copy;
}

async function installAndUse(t, specifier) {
  const project = join(scratch(), 'project');
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{}');
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', specifier);
  const caller = new StdioCaller([join(project, 'node_modules/.bin/pinion')]);
  t.after(() => caller.close());
  assert.equal(textOf(await caller.ask(tcl('after 1; clock format [expr {2 + 2}] -format %S'))), '04');
  assert.ok(existsSync(join(project, 'node_modules/pinion-mcp/dist/tcl/LICENSE.tcl')));
  assert.equal(existsSync(join(project, 'node_modules/@yowasp')), false);
}

test('installed from npm pack, it runs Tcl', async (t) => {
  const copy = copyOfSource();
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  await run(copy, 'npm', 'pack');
  await installAndUse(
    t,
    join(
      copy,
      readdirSync(copy).find((name) => name.endsWith('.tgz')),
    ),
  );
});

test('installed from a git URL, it runs Tcl', needsProgram('git'), async (t) => {
  const copy = copyOfSource();
  await run(copy, 'git', 'init');
  await run(copy, 'git', 'add', '.');
  await run(
    copy,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    '-c',
    'commit.gpgsign=false',
    'commit',
    '-m',
    'Copy',
  );
  await installAndUse(t, `git+file://${copy}`);
});
