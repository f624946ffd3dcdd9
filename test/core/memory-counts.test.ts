// What each kind of work takes from the memory budget.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { EVENTS, open } from '../support/http.ts';
import { runPinion, writeTree } from '../support/processes.ts';
import { MB, sharedByTwo } from '../support/sharing.ts';
import { NEEDS_WORKER } from '../support/tcl.ts';

test('the least budget is 64 MB', () => {
  assert.deepEqual(
    [64, 63].map((mb) => runPinion([`--max-memory-mb=${mb}`, 'list']).status),
    [0, 1],
  );
});

test('an open stream counts 6 KB', async (t) => {
  const server = await sharedByTwo(t);
  const stream = await open(server.url, { method: 'GET', headers: EVENTS });
  await server.untilUsed((mb) => mb * 1024 === 6);
  stream.destroy();
  await server.untilUsed((mb) => mb === 0);
});

test("a script's worker counts 10 MB, also while it is idle", async (t) => {
  const server = await sharedByTwo(t);
  await server.run(NEEDS_WORKER);
  await server.untilUsed((mb) => mb >= 10 && mb < 11);
});

test('a large edit counts ten times its file, and 12 MB for its thread', async (t) => {
  const fileOf = (mb) => 'first'.padEnd(mb * MB, `\n${'x'.repeat(99)}`);
  const cwd = writeTree({ within: fileOf(3.5), past: fileOf(3.7) });
  // One credential may hold 48 MB of this budget.
  const server = await sharedByTwo(t, { cwd, args: ['--max-memory-mb=64'] });
  const edit = (path) => server.call('edit_file', { path, edits: [{ old_text: 'first', new_text: 'later' }] });
  assert.match((await edit('within')).text, /^\+later$/m);
  assert.match((await edit('past')).text, /no memory to spare.*--max-memory-mb/);
});

test('a reply for which there is no memory says that its request was carried out', async (t) => {
  const server = await sharedByTwo(t, { args: ['--max-memory-mb=128', '--tcl-output-kb=65536'] });
  // Each of these characters takes six in JSON.
  const { text } = await server.run('string repeat [string repeat \\x01 1000] 20000');
  assert.match(text.slice(0, 500), /was carried out.*--max-memory-mb/);
});
