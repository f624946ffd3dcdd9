import assert from 'node:assert/strict';
import { appendFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { FolderHistory } from '../../src/store/folder/history.ts';
import { entry, historyContract } from '../store/history-contract.ts';
import { writeTree } from '../support/processes.ts';

const newFolder = () => join(writeTree({}), 'data', 'history');

historyContract(() => {
  const folder = newFolder();
  return [new FolderHistory(folder), new FolderHistory(folder)];
});

test('a torn line is counted and spoils no other, in files that only their owner can read', async () => {
  const folder = newFolder();
  const history = new FolderHistory(folder);
  const entries = [entry(0), entry(0)];
  history.append([entries[0]]);
  const file = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.jsonl')),
  );
  appendFileSync(file, '{"key":"20');
  history.append([entries[1]]);
  assert.deepEqual(await history.query({ limit: 9, tool: 'echo' }), { entries: entries.toReversed(), damaged: 1 });
  assert.deepEqual((await history.scan()[Symbol.asyncIterator]().next()).value, { entries, damaged: 1 });
  assert.deepEqual([statSync(folder).mode & 0o777, statSync(file).mode & 0o777], [0o700, 0o600]);
});
