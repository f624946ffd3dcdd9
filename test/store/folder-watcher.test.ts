import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { FolderWatcher } from '../../src/store/folder-watcher.ts';
import { eventually, scratch } from '../support/processes.ts';

test('a watcher that its listener closes reports nothing more', async () => {
  const folder = join(scratch(), 'later');
  let reports = 0;
  const changed = () => {
    reports++;
    watcher.close();
  };
  const watcher = new FolderWatcher(folder, { changed, poll: () => {} });
  mkdirSync(folder);
  await eventually(() => reports === 1);
  writeFileSync(join(folder, 'file'), '');
  await sleep(100);
  assert.equal(reports, 1);
});
