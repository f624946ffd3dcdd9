import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually, ROOT, scratch, serve } from '../support/processes.ts';

test('the part that every start compiles holds no feature that loads on first use', () => {
  const pack = readFileSync(join(ROOT, 'dist/main.pack'), 'latin1');
  // The build may break a line inside a text.
  const has = (code, text) => code.replaceAll('\\\n', '').includes(text);
  const firstPart = pack.indexOf('\n') + 1;
  const { main, places } = JSON.parse(pack.slice(0, firstPart));
  const eager = pack.slice(firstPart).slice(...places[main]);
  assert.ok(has(eager, 'This is an MCP endpoint'));
  for (const lazyText of ['--unshare-', 'reloaded the settings']) {
    assert.deepEqual([has(pack, lazyText), has(eager, lazyText)], [true, false], lazyText);
  }
});

test('a server whose files an upgrade has replaced still reloads, and stops cleanly', async () => {
  const dist = scratch();
  for (const name of ['pinion.cjs', 'main.pack']) cpSync(join(ROOT, 'dist', name), join(dist, name));
  const server = await serve({ program: [join(dist, 'pinion.cjs')] });
  writeFileSync(join(dist, 'main.pack'), 'another release');
  server.child.kill('SIGHUP');
  await eventually(() => server.stderr.includes('reloaded the settings'));
  server.child.kill('SIGTERM');
  assert.deepEqual(await server.exited, [0, null]);
});
