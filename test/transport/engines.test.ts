import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { BOTH, EVENTS, head, open, post, rawSocket, readEvents, send, wholeRequest } from '../support/http.ts';
import { modern, request, tcl, textOf, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { eventually, FIXTURE, runPinion, serve } from '../support/processes.ts';

const MB = 2 ** 20;
/** Both engines close idle connections after 10 s, and uWebSockets.js may notice 4 s late. */
const PAST_IDLE_MS = 16_000;

describe('HTTP engines', { concurrency: true }, () => {
  for (const { engine, options } of ENGINES) {
    describe(engine, { ...options, concurrency: true }, () => {
      let server;
      before(async () => {
        server = await serve({ engine, program: FIXTURE, args: ['--max-message-mb=12'] });
      });
      after(async () => {
        assert.equal(server.child.exitCode, null);
        await server.stop();
        assert.match(server.stderr, /^pinion .* listening on .*\n$/, 'the server printed nothing else');
      });

      const echo = (text) => toolCall('echo', { text });
      const stateOf = async (key) => textOf((await post(server.url, toolCall('state', { key }))).json);
      const raw = async (t) => {
        const connection = await rawSocket(server.port);
        t.after(() => connection.socket.destroy());
        return connection;
      };

      test('a body split at every byte, even inside a character', async (t) => {
        const connection = await raw(t);
        for (const byte of Buffer.from(wholeRequest(echo('é😀')))) {
          connection.socket.write(Uint8Array.of(byte));
          await sleep(1);
        }
        await eventually(() => connection.received.includes('"text":"é😀"'));
      });

      test('a chunked body', async (t) => {
        const connection = await raw(t);
        connection.socket.write(head({ 'Transfer-Encoding': 'chunked' }));
        for (const part of [...JSON.stringify(echo('in chunks')).match(/.{1,20}/g), '']) {
          connection.socket.write(`${part.length.toString(16)}\r\n${part}\r\n`);
          await sleep(2);
        }
        await eventually(() => connection.received.includes('"text":"in chunks"'));
      });

      test('Expect: 100-continue, as curl sends with a large body', async (t) => {
        const connection = await raw(t);
        const body = JSON.stringify(echo('go on'));
        connection.socket.write(head({ Expect: '100-continue', 'Content-Length': body.length }));
        await eventually(() => connection.received.startsWith('HTTP/1.1 100'));
        connection.socket.write(body);
        await eventually(() => connection.received.includes('"text":"go on"'));
      });

      test('bodies of many megabytes, side by side', async () => {
        const texts = ['a', 'é', '😀'].map((letter) =>
          Array.from({ length: 500_000 }, (_, index) => letter + index).join(),
        );
        const replies = await Promise.all(texts.map((text) => post(server.url, echo(text))));
        for (const [index, { json }] of replies.entries()) assert.ok(textOf(json) === texts[index]);
      });

      test('a body past the limit gets 413, whether it says its size or not', async (t) => {
        const [declared, chunked] = [await raw(t), await raw(t)];
        declared.socket.write(head({ 'Content-Length': 13 * MB }));
        chunked.socket.write(head({ 'Transfer-Encoding': 'chunked' }));
        for (let part = 0; part < 13; part++) chunked.socket.write(`100000\r\n${'x'.repeat(MB)}\r\n`);
        for (const connection of [declared, chunked]) {
          await eventually(() => /^HTTP\/1.1 413.*larger than 12 MB.*--max-message-mb/s.test(connection.received));
        }
      });

      test('an empty body, one that is not UTF-8, and one with a byte-order mark', async () => {
        assert.equal((await send(server.url, {})).json.error.code, -32700);
        const latin1 = await post(server.url, Buffer.from(JSON.stringify(echo('é')), 'latin1'));
        assert.deepEqual([latin1.status, latin1.json.error.code], [400, -32700]);
        assert.equal(textOf((await post(server.url, `\ufeff${JSON.stringify(echo('é'))}\r\n`)).json), 'é');
      });

      test('large headers, as cookies on localhost make them', async () => {
        assert.equal(textOf((await post(server.url, echo('fed'), { Cookie: 'c'.repeat(12_000) })).json), 'fed');
      });

      test('one connection serves call after call, quick and slow', async (t) => {
        const connection = await raw(t);
        for (const [index, message] of [echo('n0'), tcl('after 5; set a n1'), echo('n2')].entries()) {
          connection.socket.write(wholeRequest(message));
          await eventually(() => connection.received.includes(`"text":"n${index}"`));
        }
      });

      test('HEAD gets no body', async (t) => {
        const connection = await raw(t);
        connection.socket.write('HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n');
        await eventually(() => connection.received.includes('\r\n\r\n'));
        assert.match(connection.received, /^HTTP\/1.1 200.*\r\n\r\n$/s);
      });

      test('callers that hang up at any moment harm nobody', async () => {
        const requests = [
          tcl('after 30'),
          modern(tcl('puts a; after 150', {}, { progressToken: 1 })),
          echo('x'.repeat(2 * MB)),
        ];
        for (const message of requests) {
          const whole = wholeRequest(message, BOTH);
          for (const length of [10, whole.length - 5, whole.length]) {
            for (const hangUp of ['destroy', 'resetAndDestroy']) {
              const { socket } = await rawSocket(server.port);
              await new Promise((resolve) => socket.write(whole.slice(0, length), resolve));
              socket[hangUp]();
            }
          }
        }
        assert.equal(textOf((await post(server.url, tcl('after 200; set a alive'))).json), 'alive');
      });

      test('a slow reader gets every byte once', async () => {
        const text = Array.from({ length: 1_400_000 }, (_, index) => index).join();
        const response = await open(server.url, { body: echo(text) });
        let body = '';
        await sleep(1000);
        for await (const part of response) {
          body += part;
          await sleep(5);
        }
        assert.ok(textOf(JSON.parse(body)) === text);
      });

      test('a stream that backed up is delivered whole, and then outlives the idle timeout', async () => {
        const flood = toolCall('flood', { megabytes: 20, thenWaitMs: PAST_IDLE_MS + 2000 }, { progressToken: 1 });
        const response = await open(server.url, { body: flood, headers: BOTH });
        await sleep(500);
        const stream = readEvents(response);
        await eventually(() => stream.closed);
        const messages = stream.events.map(({ data }) => JSON.parse(data));
        assert.equal(textOf(messages.pop()), 'ok');
        assert.deepEqual(
          messages.map(({ params }) => [params.progress, params.message.length]),
          Array.from({ length: 20 }, (_, index) => [index + 1, MB]),
        );
      });

      test('a stream that ends while it is backed up is delivered whole', async () => {
        const response = await open(server.url, {
          body: toolCall('flood', { megabytes: 20 }, { progressToken: 1 }),
          headers: BOTH,
        });
        await sleep(500);
        const stream = readEvents(response);
        await eventually(() => stream.closed);
        assert.equal(stream.events.length, 21);
      });

      test('a stream that is never read is dropped before it fills memory', async (t) => {
        const connection = await raw(t);
        connection.socket.pause();
        const flood = modern(toolCall('flood', { key: 'unread', megabytes: 80 }, { progressToken: 1 }));
        connection.socket.write(wholeRequest(flood, BOTH));
        await eventually(
          async () => textOf((await post(server.url, toolCall('state', { key: 'unread' }))).json) !== 'unknown',
        );
        connection.socket.resume();
        await eventually(() => connection.socket.closed);
        assert.ok(connection.received.length < 70 * MB);
      });

      test('a reader that stalls is dropped, which cancels its stateless call', async (t) => {
        const connection = await raw(t);
        connection.socket.pause();
        connection.socket.write(
          wholeRequest(
            modern(toolCall('flood', { key: 'stall', megabytes: 20, thenWaitMs: 60_000 }, { progressToken: 1 })),
            BOTH,
          ),
        );
        await sleep(9000);
        await eventually(async () => (await stateOf('stall')) === 'cancelled');
      });

      test('idle streams and a silent call outlive the idle timeout', async () => {
        const listen = modern(request('subscriptions/listen', { notifications: { toolsListChanged: true } }));
        const standing = { method: 'GET', headers: { ...EVENTS, 'MCP-Protocol-Version': '2025-06-18' } };
        const streams = [
          readEvents(await open(server.url, { body: listen })),
          readEvents(await open(server.url, standing)),
        ];
        assert.equal(textOf((await post(server.url, tcl(`after ${PAST_IDLE_MS}; set a late`))).json), 'late');
        await post(server.url, toolCall('add_tools', { prefix: 'late' }));
        for (const stream of streams) {
          await eventually(() => stream.events.some(({ data }) => data.includes('list_changed')));
          assert.ok(stream.comments > 0);
          stream.close();
        }
      });

      test('a caller that stops sending is dropped', async (t) => {
        const { socket } = await raw(t);
        socket.write(`${head({ 'Content-Length': 100 })}{`);
        await once(socket, 'close');
      });

      test('an occupied port is a clear error for either engine', () => {
        for (const second of ENGINES.filter((each) => !each.options.skip)) {
          const { status, stderr } = runPinion(['serve', `--port=${server.port}`, `--http-engine=${second.engine}`]);
          assert.equal(status, 1);
          assert.match(
            stderr,
            new RegExp(`^pinion: Cannot listen on 127.0.0.1:${server.port}: the port is already in use.*--port.*\n$`),
          );
        }
      });
    });
  }
});
