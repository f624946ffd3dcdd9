import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ERAS, overHttp } from '../support/relay.ts';
import { ownServer } from '../support/tcl.ts';

test('the minimal listing stays under 4 KB', async (t) => {
  const rights = ['--privileged', '--shell', '--sandbox=off', '--anonymous=basic,gateway,shell,admin'];
  const server = await ownServer(t, { args: ['--list-tools=minimal', ...rights] });
  for (const era of ERAS) {
    const tools = await (await overHttp(t, server, { era })).tools();
    const sizes = tools.map((tool) => `${tool.name} ${Buffer.byteLength(JSON.stringify(tool))}`);
    assert.ok(tools.length >= 5 && Buffer.byteLength(JSON.stringify({ tools })) < 4096, sizes.join(', '));
  }
});
