import assert from 'node:assert/strict';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeTree } from '../support/processes.ts';
import { sharedByTwo } from '../support/sharing.ts';

test('a near miss in a repetitive file is refused, where quadratic time would never end', async (t) => {
  const server = await sharedByTwo(t, { cwd: writeTree({ f: '0,'.repeat(3e6) }) });
  const edits = [{ old_text: `${'0,'.repeat(500_000)}1${'0,'.repeat(500_000)}`, new_text: '' }];
  assert.match((await server.call('edit_file', { path: 'f', edits })).text, /Nothing was changed/);
});

test('what another program appends during an edit is kept', async (t) => {
  const cwd = writeTree({ f: `first\n${'A line of text\n'.repeat(600_000)}` });
  const server = await sharedByTwo(t, { cwd });
  const edit = server.call('edit_file', { path: 'f', edits: [{ old_text: 'first', new_text: 'edited' }] });
  // More than the file's own copies are held only once it has been read.
  await server.untilUsed((mb) => mb > 40);
  appendFileSync(join(cwd, 'f'), 'appended\n');
  assert.equal((await edit).isError, false);
  const content = readFileSync(join(cwd, 'f'), 'utf8');
  assert.deepEqual([content.slice(0, 7), content.slice(-9)], ['edited\n', 'appended\n']);
});
