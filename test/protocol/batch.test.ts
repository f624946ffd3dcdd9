import assert from 'node:assert/strict';
import { test } from 'node:test';
import { post } from '../support/http.ts';
import { tcl, toolCall } from '../support/messages.ts';
import { ok, ownServer } from '../support/tcl.ts';

test('replies that no string could hold together become errors, and the server goes on', async (t) => {
  const server = await ownServer(t);
  const batch = Array.from({ length: 99 }, () => tcl('string repeat [string repeat \\x01 1000] 920'));
  batch.push(toolCall('echo', { text: 'small' }));
  const { json: replies } = await post(server.url, batch);
  assert.deepEqual(
    replies.map(({ id }) => id),
    batch.map(({ id }) => id),
  );
  const errors = replies.filter(({ error }) => error);
  assert.equal(errors.length, 75);
  assert.match(errors[0].error.message, /was carried out.*128 MB.*Send fewer/);
  assert.equal(replies.at(-1).result.content[0].text, 'small');
  assert.deepEqual(await server.call('echo', { text: 'alive' }), ok('alive'));
});
