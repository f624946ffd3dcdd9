// However the data folder is changed, a running server follows.
import assert from 'node:assert/strict';
import {
  cpSync,
  existsSync,
  linkSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer, post } from '../support/http.ts';
import { request } from '../support/messages.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { withCalls } from '../support/tcl.ts';
import { tokenRecord, withTokens } from '../support/tokens.ts';

const statusOf = async (server, token) => (await post(server.url, request('ping'), bearer(token))).status;

/** A token and a saved tool. Both editions have files of the same size. */
const edition = (word) => ({
  'tokens/ci.json': tokenRecord('ci', word),
  'tools/user__kim__test__word.json': {
    ...{ format: 1, user: 'kim', package: 'test', name: 'word', version: 'latest' },
    ...{ description: '', script: `return ${word}` },
  },
});

const eachFile = (change) => (data) => {
  for (const [path, json] of Object.entries(edition('new'))) change(join(data, path), JSON.stringify(json));
};

const CHANGES = {
  'edited in place': eachFile(writeFileSync),
  'replaced by a rename': eachFile((path, text) => {
    writeFileSync(`${path}.new`, text);
    renameSync(`${path}.new`, path);
  }),
  'edited through a hard link, with the old time put back': eachFile((path, text) => {
    const [link, { atime, mtime }] = [join(scratch(), 'link'), statSync(path)];
    linkSync(path, link);
    writeFileSync(link, text);
    utimesSync(link, atime, mtime);
  }),
  'removed and copied back': (data) => {
    rmSync(data, { recursive: true });
    cpSync(writeTree(edition('new')), data, { recursive: true });
  },
  'swapped for a backup': (data) => {
    renameSync(data, `${data}.old`);
    renameSync(writeTree(edition('new')), data);
  },
  'swapped for a link': (data) => {
    renameSync(data, `${data}.old`);
    symlinkSync(writeTree(edition('new')), data);
  },
};

for (const [how, change] of Object.entries(CHANGES)) {
  test(`a data folder that is ${how} holds`, async (t) => {
    const server = await withTokens(t, { folder: writeTree(edition('old'), join(scratch(), 'data')) });
    const wordFor = async (token) => (await withCalls(server, bearer(token)).call('user__kim__test__word')).text;
    assert.equal(await wordFor('old'), 'old');
    await eventually(() => existsSync(join(server.folder, 'running')));
    change(server.folder);
    assert.equal(await statusOf(server, 'new'), 200);
    await eventually(async () => (await statusOf(server, 'old')) === 401 && (await wordFor('new')) === 'new');

    // The folder that is there now is followed too.
    server.cli('revoke', 'ci');
    await eventually(async () => (await statusOf(server, 'new')) === 401);
  });
}

test('a token that is revoked and made again before any is used gives way to the new one', async (t) => {
  const server = await withTokens(t, { folder: writeTree(edition('old')) });
  server.cli('revoke', 'ci');
  const token = server.create('ci');
  assert.deepEqual([await statusOf(server, 'old'), await statusOf(server, token)], [401, 200]);
});
