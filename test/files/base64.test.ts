import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { scratch } from '../support/processes.ts';
import { SHELL } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

const BYTES = Buffer.from(Array.from({ length: 200_000 }, (_, index) => (index * 7 + (index >> 8)) % 256));
const encoding = 'base64';

test('bytes are written as they are, and bad base64 writes nothing', async (t) => {
  const cwd = scratch();
  const server = await ownServer(t, { cwd, args: [...SHELL, '--sandbox=off'] });
  const write = (content) => server.call('write_file', { path: 'file', content, encoding });
  const wrapped = BYTES.toString('base64').replace(/.{76}/g, '$&\r\n');
  for (const content of [BYTES.toString('base64url'), wrapped]) {
    assert.equal((await write(content)).isError, false);
    assert.deepEqual(readFileSync(join(cwd, 'file')), BYTES);
  }
  for (const content of ['data:image/png;base64,AAAA', 'AA==AA==', 'AAAAA', 'hello world', 'AA\u00e9A']) {
    assert.match((await write(content)).text, /Nothing was written, as content is not base64/, content);
  }
  assert.deepEqual(readFileSync(join(cwd, 'file')), BYTES);
});

test('a model reads bytes in parts of 96 KB, and a script whole', async (t) => {
  const cwd = scratch();
  const server = await ownServer(t, { cwd, args: [...SHELL, '--sandbox=off'] });
  await server.call('write_file', { path: 'file', content: BYTES.toString('base64'), encoding });
  const read = async (more) =>
    (await post(server.url, toolCall('read_file', { path: 'file', encoding, ...more }))).json.result.content.map(
      ({ text }) => text,
    );
  assert.deepEqual(await read({}), [
    BYTES.toString('base64', 0, 98_304),
    '[The file has 200000 bytes. Go on with byte_offset=98304.]',
  ]);
  assert.deepEqual(await read({ byte_offset: 199_990, limit: 20 }), [BYTES.toString('base64', 199_990)]);
  assert.match((await read({ offset: 2 }))[0], /Bytes have no lines/);
  assert.match((await read({ byte_offset: 200_001 }))[0], /only 200000 bytes/);
  await server.js(`const content = await tools.read_file({ path: 'file', encoding: 'base64' });
    await tools.write_file({ path: 'copy', content, encoding: 'base64' });`);
  assert.deepEqual(readFileSync(join(cwd, 'copy')), BYTES);
});
