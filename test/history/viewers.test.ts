import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Account, Budget } from '../../src/core/budget.ts';
import { Caller, Owner } from '../../src/core/caller.ts';
import { FolderHistory } from '../../src/store/folder/history.ts';
import { findCalls } from '../../src/telemetry/history/query.ts';
import { folderWith, unruly } from '../support/gateway.ts';
import { withCalls } from '../support/tcl.ts';
import { as, place } from './support.ts';

test('without admin a caller finds only its own records, and none from behind a grant or of a namesake', async (t) => {
  const here = place(t, folderWith({ a: unruly() }));
  const [admin, first] = [here.token('root', '--rights=basic,gateway,admin'), here.token('ann')];
  const server = await here.serve('--privileged');
  const granted = await as(server, admin).add('catch {mcp::call mcp__a__crash}; error own', { grants: ['mcp__a__*'] });
  const plain = await as(server, admin).add('catch {mcp::call in_the_source}');
  await as(server, first).call('by_first');
  here.cli('token', 'revoke', 'ann');
  const second = here.token('ann');
  await as(server, second).call(granted);
  await as(server, here.cli('token', 'rotate', 'ann').stdout.trim()).call('after_rotation');
  await server.call(plain);
  await server.call('by_anonymous');
  await withCalls(server, { Origin: 'http://localhost:1' }).call('by_page');

  const idOf = (tool) => here.calls(`--tool=${tool}`)[0].caller;
  const seenBy = async (id, rights, owner = undefined, filter = {}) => {
    const viewer = new Caller(new Account(new Budget(1), id), rights, { owner });
    const history = new FolderHistory(join(here.folder, 'history'));
    const { records } = await findCalls(history, { failed: true, limit: 99, ...filter }, viewer);
    return records.map(({ tool }) => tool).reverse();
  };
  assert.deepEqual(await seenBy(idOf(granted), ['basic']), [granted, 'after_rotation']);
  assert.deepEqual(await seenBy(idOf(granted), ['basic'], undefined, { caller: idOf('by_first') }), []);
  assert.deepEqual(await seenBy('anonymous', ['basic'], new Owner([], '')), ['by_anonymous']);
  assert.deepEqual(await seenBy('anonymous', ['basic'], new Owner([], 'http://localhost:1')), ['by_page']);
  const all = ['by_first', 'mcp__a__crash', granted, 'after_rotation', 'in_the_source', 'by_anonymous', 'by_page'];
  assert.deepEqual(await seenBy('root', ['admin']), all);
});
