import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer } from '../support/http.ts';
import { ROOT, scratch, writeTree } from '../support/processes.ts';
import { newTool, ok, withCalls } from '../support/tcl.ts';
import { tokenRecord, withTokens } from '../support/tokens.ts';

const path = 'user__kim__test__word';
const rights = ['basic', 'admin'];

async function twoAdmins(t, folder = scratch(), bobsMore = {}) {
  const tokens = { ann: {}, bob: bobsMore };
  for (const [name, more] of Object.entries(tokens)) {
    writeTree({ [`tokens/${name}.json`]: tokenRecord(name, name, { rights, ...more }) }, folder);
  }
  const server = await withTokens(t, { folder });
  const as = (name) => {
    const caller = withCalls(server, bearer(name));
    const save = (script, more = {}) =>
      caller.call('sbin__tcl_tool_add', newTool(script, { name: 'word', replace: true, ...more }));
    return Object.assign(caller, { save });
  };
  return { ann: as('ann'), bob: as('bob'), folder, server };
}

const nameIn = (id) => id.split('#')[0];

test('a tool that another admin replaces or removes keeps its author, and comes back after a restart', async (t) => {
  const first = await twoAdmins(t);
  await first.ann.save('return one');
  assert.match((await first.bob.save('return two')).text, /The one that ann#\w{8} saved is kept as revision 1/);
  assert.equal(nameIn((await first.ann.json('bin__inspect_tool', { tool_path: path })).author), 'bob');
  await first.ann.call('sbin__tcl_tool_remove', { path });
  await first.server.stop();

  const { ann } = await twoAdmins(t, first.folder);
  const { current, revisions } = await ann.json('sbin__tcl_tool_revisions', { path });
  assert.equal(current, null);
  assert.deepEqual(
    revisions.map(({ revision, author, ended, ended_by }) => [revision, nameIn(author), ended, nameIn(ended_by)]),
    [
      [2, 'bob', 'removed', 'ann'],
      [1, 'ann', 'replaced', 'bob'],
    ],
  );
  assert.equal((await ann.json('sbin__tcl_tool_revisions', { path, revision: 1 })).tool.script, 'return one');
  for (const [args, word] of [
    [{}, 'two'],
    [{ revision: 1 }, 'one'],
    [{}, 'two'],
  ]) {
    assert.match((await ann.call('sbin__tcl_tool_restore', { path, ...args })).text, /restored from revision/);
    assert.deepEqual(await ann.call(path), ok(word));
  }
  const { author, restored_by } = (await ann.json('sbin__tcl_tool_revisions', { path })).current;
  assert.deepEqual([author, restored_by].map(nameIn), ['bob', 'ann']);
  assert.match((await ann.call('sbin__tcl_tool_restore', { path, revision: 9 })).text, /It has 4, 3, 2, 1/);
});

test('of tools saved at once through two instances, every one is kept, up to the latest 50', async (t) => {
  const { ann, folder } = await twoAdmins(t);
  const { bob } = await twoAdmins(t, folder);
  const words = Array.from({ length: 12 }, (_, n) => `return ${n}`);
  const outcomes = await Promise.all(words.map((script, n) => (n % 2 ? ann : bob).save(script)));
  for (const { text } of outcomes) assert.match(text, /successfully/);
  const kept = (revision) => ann.json('sbin__tcl_tool_revisions', { path, revision });
  const earlier = await Promise.all(words.slice(1).map(async (_, n) => (await kept(n + 1)).tool.script));
  const { script } = JSON.parse(readFileSync(join(folder, `tools/${path}.json`), 'utf8'));
  assert.deepEqual([...earlier, script].sort(), words.sort());
  for (let n = 0; n < 41; n++) await ann.save(`return more${n}`);
  const { revisions } = await kept(undefined);
  assert.deepEqual([revisions.length, revisions.at(-1).revision], [50, 3]);
});

test('nobody restores grants that they could not give', async (t) => {
  const { ann, bob } = await twoAdmins(t, scratch(), { tools: ['!echo'] });
  await ann.save('mcp::call echo {text hi}', { grants: ['echo'] });
  await ann.save('return plain');
  assert.match((await bob.call('sbin__tcl_tool_restore', { path })).text, /was not restored/);
  assert.deepEqual(await bob.call(path), ok('plain'));
  await ann.call('sbin__tcl_tool_restore', { path });
  assert.deepEqual(await bob.call(path), ok('hi'));
});

test('purge leaves no copy, also of a tool that was removed before', async (t) => {
  const { ann, folder } = await twoAdmins(t);
  for (const wasRemoved of [false, true]) {
    for (const script of ['return secret', 'return other']) await ann.save(script);
    if (wasRemoved) await ann.call('sbin__tcl_tool_remove', { path });
    assert.match((await ann.call('sbin__tcl_tool_remove', { path, purge: true })).text, /removed for good/);
    assert.ok(!existsSync(join(folder, 'tool-revisions', path)));
    assert.match((await ann.call('sbin__tcl_tool_restore', { path })).text, /No earlier revision/);
  }
  assert.match((await ann.call('sbin__tcl_tool_remove', { path: '..', purge: true })).text, /not the name/);
});

test('a revision in format 1 opens whole, and a damaged one is named and left', async (t) => {
  const folder = scratch();
  cpSync(join(ROOT, 'test/store/format-1/tool-revisions'), join(folder, 'tool-revisions'), { recursive: true });
  writeFileSync(join(folder, 'tool-revisions', path, '2.json'), '{');
  const { ann } = await twoAdmins(t, folder);
  const [damaged, whole] = (await ann.json('sbin__tcl_tool_revisions', { path })).revisions;
  assert.match(damaged.damaged, /2\.json/);
  assert.deepEqual([whole.author, whole.ended_by], ['ann#49915e0d', 'bob#81b637d8']);
  assert.match((await ann.call('sbin__tcl_tool_restore', { path })).text, /2\.json/);
  await ann.call('sbin__tcl_tool_restore', { path, revision: 1 });
  assert.deepEqual(await ann.call(path), ok('one'));
});
