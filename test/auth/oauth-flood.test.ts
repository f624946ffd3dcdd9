// OAuth's routes take no credential, so anyone can flood them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { rawSocket, wholeRequest } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { REDIRECT, register } from '../support/oauth.ts';
import { ownServer } from '../support/tcl.ts';

const FLOOD = 300;
const echo = wholeRequest(toolCall('echo', { text: 'hi' }));
const posting = (path, body) =>
  `POST ${path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
const redirect_uris = Array.from({ length: 20 }, (_, n) => `${REDIRECT}/${n}/${'x'.repeat(1500)}`);
const COSTLY = {
  registrations: posting('/oauth/register', JSON.stringify({ redirect_uris })),
  consents: posting('/oauth/authorize', 'a=%41&'.repeat(5000)),
};

const answerTo = ({ socket }, request) => {
  socket.write(request);
  return once(socket, 'data');
};

for (const { engine, options } of ENGINES) {
  for (const [what, request] of Object.entries(COSTLY)) {
    test(`a call does not wait for a flood of OAuth ${what}, on ${engine}`, options, async (t) => {
      const args = ['--public-url=https://mcp.example.com', '--anonymous=basic', `--http-engine=${engine}`];
      const server = await ownServer(t, { args });
      await register(server.url);
      const port = Number(new URL(server.url).port);
      const [caller, ...flood] = await Promise.all(Array.from({ length: FLOOD + 1 }, () => rawSocket(port)));
      t.after(() => [caller, ...flood].map(({ socket }) => socket.destroy()));
      await Promise.all([caller, ...flood].map((each) => answerTo(each, echo)));

      // While the server is stopped they all arrive, with the call behind the flood.
      server.child.kill('SIGSTOP');
      let answered = 0;
      const all = Promise.all(flood.map((each) => answerTo(each, request).then(() => answered++)));
      const answeredFirst = answerTo(caller, echo).then(() => answered);
      server.child.kill('SIGCONT');

      assert.ok((await answeredFirst) < FLOOD * 0.75, `${await answeredFirst} were answered before the call`);
      await all;
    });
  }
}
