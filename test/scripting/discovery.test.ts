import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseToolFile } from '../../src/scripting/saved/tool-file.ts';
import { ROOT, writeTree } from '../support/processes.ts';
import { ok, ownServer } from '../support/tcl.ts';

const TWICE =
  '#!/usr/bin/env tclsh\n# @description Doubles\n# @version 2.1\n# @param n:integer:required Value\nexpr {$n * 2}\n';

test('a header reads the same however it was saved', () => {
  const header = ({ version, definition: { description, parameters } }) => ({ version, description, parameters });
  const expected = {
    version: '2.1',
    description: 'Doubles',
    parameters: [{ name: 'n', type_name: 'integer', description: 'Value', required: true }],
  };
  for (const text of [
    TWICE,
    `\ufeff${TWICE.replaceAll('\n', '\r\n')}`,
    TWICE.replaceAll('\n', '  \n\n').replace('@param', '@Param').replace('required', 'REQUIRED'),
    `${TWICE}# @param late:string Not in the header`,
  ]) {
    assert.deepEqual(header(parseToolFile(text)), expected);
  }
});

test('discovered tools are callable, follow edits, and go with their files', async (t) => {
  const cwd = writeTree({
    'tools/users/kim/num/twice.tcl': TWICE,
    'tools/bin/greet.tcl': 'return hello',
    'tools/bin/tcl_execute.tcl': 'return usurper',
    'tools/bin/latin.tcl': Buffer.from('return \xe9', 'latin1'),
    'tools/sbin/secret.tcl': 'return secret',
  });
  const server = await ownServer(t, { cwd });
  assert.ok((await server.call('bin__greet')).refused);
  assert.deepEqual((await server.call('bin__discover_tools')).text.split('\n'), [
    'Discovered 3 tools from filesystem',
    'Skipped tools/bin/latin.tcl: it is not saved as UTF-8.',
    'Skipped tools/bin/tcl_execute.tcl: The name bin__tcl_execute is taken.',
  ]);
  assert.ok((await server.listed()).includes('user__kim__num__twice__v2_1'));
  assert.deepEqual(await server.call('user__kim__num__twice', { n: 4 }), ok('8'));
  assert.match((await server.call('sbin__secret')).text, /needs the admin right/);

  writeTree({ 'tools/bin/greet.tcl': 'return edited' }, cwd);
  assert.deepEqual(await server.call('bin__greet'), ok('edited'));
  rmSync(join(cwd, 'tools/bin/greet.tcl'));
  await server.call('bin__discover_tools');
  assert.ok((await server.call('bin__greet')).refused);
});

test('the tools that ship are found', async (t) => {
  const server = await ownServer(t, { cwd: ROOT });
  assert.deepEqual(await server.call('bin__discover_tools'), ok('Discovered 2 tools from filesystem'));
  assert.match((await server.call('bin__hello_world', { name: 'Kim' })).text, /Hello, Kim/);
});
