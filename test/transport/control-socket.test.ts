import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { Server } from 'node:net';
import { test } from 'node:test';
import { askRunning, listenForCommands } from '../../src/transport/control.ts';
import { eventually, scratch } from '../support/processes.ts';

test('a server whose new socket was taken for a dead one makes another', async (t) => {
  const { listen } = Server.prototype;
  // A command that connects between bind and listen is refused, and removes the socket.
  function listenAndLose(path) {
    listen.call(this, path);
    rmSync(path);
    return this;
  }
  t.mock.method(Server.prototype, 'listen', listenAndLose, { times: 1 });
  const folder = scratch();
  t.after(listenForCommands(folder, async () => 'here'));
  assert.deepEqual(await askRunning(folder, 'list', true), []);
  await eventually(async () => (await askRunning(folder, 'list', true))[0] === 'here', 'an answer');
});
