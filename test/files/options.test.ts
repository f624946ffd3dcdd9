import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeTree } from '../support/processes.ts';
import { SHELL } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

test('replace_all, context and line_numbers', async (t) => {
  const cwd = writeTree({ mixed: 'a\r\nb\na b a\n', lines: 'one\ntwo\nthree\nfour\nfive\n' });
  const server = await ownServer(t, { cwd, args: [...SHELL, '--sandbox=off'] });
  await server.call('edit_file', { path: 'mixed', edits: [{ old_text: 'a', new_text: 'a\n$&', replace_all: true }] });
  assert.equal(readFileSync(join(cwd, 'mixed'), 'utf8'), 'a\r\n$&\r\nb\na\n$& b a\n$&\n');
  const found = await server.call('search_files', { path: 'lines', pattern: 'three', context: 1 });
  assert.equal(found.text, 'lines-2-two\nlines:3:three\nlines-4-four');
  const read = await server.call('read_file', { path: 'lines', offset: 2, limit: 2, line_numbers: true });
  assert.equal(read.text, '2\ttwo\n3\tthree\n[The file has 24 bytes. Go on with offset=4.]');
  const numberedFrom = async (range) =>
    (await server.call('read_file', { path: 'lines', line_numbers: true, ...range })).text;
  assert.equal(await numberedFrom({ offset: -2 }), '4\tfour\n5\tfive\n');
  assert.equal(await numberedFrom({ offset: -9, limit: 1 }), '1\tone\n[The file has 24 bytes. Go on with offset=2.]');
  assert.equal(await numberedFrom({ byte_offset: 16 }), '4\tur\n5\tfive\n');
});
