// What a proxy and Pinion could read in two ways, and the forms of request that are rare but right.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, before, describe, test } from 'node:test';
import { post, rawSocket, wholeRequest } from '../support/http.ts';
import { request, tcl, textOf, toolCall } from '../support/messages.ts';
import { ENGINES, needsProgram } from '../support/needs.ts';
import { startNginx } from '../support/nginx.ts';
import { eventually, serve } from '../support/processes.ts';
import { ownServer } from '../support/tcl.ts';

const PING = JSON.stringify(request('ping'));
const LENGTH = `Content-Length: ${PING.length}`;
const CHUNKED = 'Transfer-Encoding: chunked';
const inChunks = (extension = '', trailer = '') =>
  `${PING.length.toString(16)}${extension}\r\n${PING}\r\n0\r\n${trailer}\r\n`;
const message = (lines, body = PING, start = 'POST /mcp') =>
  [`${start} HTTP/1.1`, 'Host: localhost', 'Content-Type: application/json', ...lines, '', body].join('\r\n');
const statusesIn = ({ received }) => [...received.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => Number(status));

const DOUBTFUL = [
  message([LENGTH, 'Content-Length: 400']),
  message(['Content-Length: 0', `content-length: ${PING.length}`], ''),
  message([LENGTH, LENGTH]),
  message(['Content-Length:'], ''),
  ...['+40', '-1', '4 0', '0x28', '40, 40'].map((length) => message([`Content-Length: ${length}`])),
  ...['gzip, chunked', 'identity', 'xchunked'].map((coding) => message([`Transfer-Encoding: ${coding}`], inChunks())),
  message([CHUNKED, CHUNKED], inChunks()),
  message(['Transfer-Encoding:', LENGTH]),
  message([LENGTH, 'Host: localhost:1']),
  message([LENGTH, 'Origin: http://localhost', 'Origin: https://example.com']),
  message([LENGTH, 'Authorization:', 'Authorization: Bearer other']),
  message([LENGTH, 'Mcp-Name: a', 'Mcp-Name: b']),
  ...['GET /healthz', 'OPTIONS /mcp', 'HEAD /', 'PUT /nowhere'].map((start) =>
    message(['Content-Length: 0', 'Content-Length: 400'], '', start),
  ),
];

/** uWebSockets.js shows these to no handler, or not whole. */
const MALFORMED = [
  message(['Content-Length: 4', CHUNKED], inChunks()),
  message([`Content-Length : ${PING.length}`]),
  message(['X: a', ' Content-Length: 3', LENGTH]),
  message([`X: a\n${LENGTH}`]),
  message([': a', LENGTH], ''),
];

for (const { engine, options } of ENGINES) {
  describe(`request heads on ${engine}`, options, () => {
    let server;
    before(async () => {
      server = await serve({ engine });
    });
    after(() => server.stop());

    const sent = async (t, text) => {
      const connection = await rawSocket(server.port);
      t.after(() => connection.socket.destroy());
      connection.socket.write(text);
      return connection;
    };

    test('a head that can be read in two ways gets 400, and nothing behind it runs', async (t) => {
      const smuggled = wholeRequest(tcl('incr n', { session: 'smuggled' }));
      for (const text of engine === 'node' ? [...DOUBTFUL, ...MALFORMED] : DOUBTFUL) {
        for (const behind of ['', smuggled]) {
          const connection = await sent(t, text + behind);
          await eventually(() => connection.socket.closed);
          assert.deepEqual(statusesIn(connection), [400], text);
        }
      }
      assert.equal(textOf((await post(server.url, tcl('incr n', { session: 'smuggled' }))).json), '1');
    });

    test('the refusal names the header', async () => {
      const { status, json } = await post(server.url, request('ping'), { Authorization: ['Bearer a', 'Bearer b'] });
      assert.deepEqual([status, json.error.message], [400, 'The header authorization is repeated. Send it once.']);
    });

    test('a head that repeats the one before is still checked, and has its own length', async (t) => {
      const padded = `${PING}   `;
      for (const [text, status] of [
        [message([LENGTH]), 200],
        [message([`Content-Length: ${padded.length}`], padded), 200],
        [message(['Content-Length: +40']), 400],
        [message([LENGTH]), 200],
        [message([LENGTH, LENGTH]), 400],
        [message([LENGTH, LENGTH]), 400],
        [message([LENGTH, 'Origin: http://localhost']), 200],
        [message([LENGTH, 'Origin: http://otherhost']), 403],
        [message([LENGTH]), 200],
      ]) {
        const connection = await sent(t, text);
        await eventually(() => connection.received);
        assert.deepEqual(statusesIn(connection), [status], text);
      }
    });

    test('a repeated list is read whole', async (t) => {
      const asked = ['Access-Control-Request-Headers: x-one', 'Access-Control-Request-Headers: x-two'];
      const connection = await sent(t, message(['Origin: http://localhost', ...asked], '', 'OPTIONS /mcp'));
      await eventually(() => connection.received.includes('x-one, x-two'));
    });

    test('a restart can have the port that the system chose', async (t) => {
      const first = await serve({ engine });
      const connection = await rawSocket(first.port);
      connection.socket.write(message([LENGTH]));
      await eventually(() => connection.received);
      await Promise.all([first.stop(), once(connection.socket, 'close')]);
      const second = await ownServer(t, { engine, args: [`--port=${first.port}`] });
      assert.equal(second.port, first.port);
    });

    if (engine !== 'node') return;

    test('many headers, chunk extensions and trailers are served', async (t) => {
      const many = Array.from({ length: 1100 }, (_, index) => `x${index}: a`);
      for (const text of [
        message([...many, LENGTH]),
        message([...many, CHUNKED], inChunks()),
        message([CHUNKED], inChunks(';a')),
        message([CHUNKED], inChunks(';name="value"', 'X: y\r\n')),
      ]) {
        const connection = await sent(t, text);
        await eventually(() => connection.received.includes('"result":{}'));
      }
    });

    test('requests that come during a call are answered after it, in order', async (t) => {
      const connection = await sent(t, wholeRequest(tcl('after 100; set a n0')));
      await post(server.url, request('ping'));
      for (const text of ['n1', 'n2']) connection.socket.write(wholeRequest(toolCall('echo', { text })));
      await eventually(() => /"n0".*"n1".*"n2"/s.test(connection.received));
    });

    test('the body of a refused request is never read as a request', async (t) => {
      const body = message([LENGTH]);
      const connection = await sent(t, message([`Content-Length: ${body.length}`], '', 'POST /nowhere'));
      await eventually(() => connection.received);
      connection.socket.write(body + message(['Connection: close'], '', 'GET /nowhere'));
      await eventually(() => connection.socket.closed);
      assert.deepEqual(statusesIn(connection), [404, 404]);
    });
  });
}

test('by default, 60 headers and a large token that comes in parts are served', async (t) => {
  const token = 'a'.repeat(9000);
  const server = await ownServer(t, { env: { PINION_TOKEN: token } });
  const many = Array.from({ length: 60 }, (_, index) => `x${index}: a`);
  const text = message([...many, `Authorization: Bearer ${token}`, LENGTH]);
  const connection = await rawSocket(server.port);
  t.after(() => connection.socket.destroy());
  connection.socket.write(text.slice(0, 5000));
  // Once a later request has been answered, the first part has been read.
  await post(server.url, request('ping'));
  connection.socket.write(text.slice(5000));
  await eventually(() => connection.received);
  assert.deepEqual(statusesIn(connection), [200]);
});

test('a token of 12 KB passes nginx', needsProgram('nginx'), async (t) => {
  const token = 'a'.repeat(12_000);
  const server = await ownServer(t, { args: ['--allow-host=mcp.example.com'], env: { PINION_TOKEN: token } });
  const nginx = await startNginx(t, [server, server]);
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  const response = await eventually(() => nginx('/mcp', { headers, body: PING }).catch(() => undefined));
  assert.equal(response.resume().statusCode, 200);
});
