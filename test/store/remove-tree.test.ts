import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, readdirSync, renameSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { removeTree } from '../../src/store/remove-tree.ts';
import { scratch } from '../support/processes.ts';

const NOBODY = 65534;

test('an ordinary user deletes locked and deep folders, and nothing that a link leads to', async (t) => {
  const start = process.cwd();
  process.chdir(scratch());
  chmodSync('.', 0o777);
  // No mode stops root.
  const isRoot = process.geteuid() === 0;
  if (isRoot) process.seteuid(NOBODY);
  t.after(() => {
    if (isRoot) process.seteuid(0);
    process.chdir(start);
  });
  for (const folder of ['outside', 'home', 'home/cache', 'home/cache/shut', 'deep']) mkdirSync(folder);
  for (const file of ['outside/kept', 'home/cache/shut/file']) writeFileSync(file, '');
  symlinkSync('../../outside', 'home/cache/link');
  symlinkSync('outside', 'linked');
  for (let depth = 0; depth < 30; depth++) {
    mkdirSync('above');
    renameSync('deep', `above/${'x'.repeat(200)}`);
    renameSync('above', 'deep');
  }
  chmodSync('home/cache/shut', 0);
  for (const folder of ['home/cache', 'home', 'outside']) chmodSync(folder, 0o555);

  for (const path of ['home', 'deep', 'linked']) assert.equal(await removeTree(path), true);
  assert.equal(await removeTree('home'), false);
  assert.deepEqual([readdirSync('.'), readdirSync('outside')], [['outside'], ['kept']]);
  assert.equal(statSync('outside').mode & 0o777, 0o555);
  chmodSync('outside', 0o755);
});
