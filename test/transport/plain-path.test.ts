// The node engine reads plain requests itself. Whatever a caller sends, it must be treated as node:http treats it.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { after, before, test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { IDLE_MS, MAX_HEADER_BYTES, MAX_REQUEST_MS } from '../../src/transport/http/engine.ts';
import { nodeEngine } from '../../src/transport/http/node-engine.ts';
import { PlainCall } from '../../src/transport/http/plain-call.ts';
import { responseHead } from '../../src/transport/http/response-head.ts';
import { eventually } from '../support/processes.ts';
import { seeded } from '../support/random.ts';

const SEEDS = (process.env.SEEDS ?? '1').split(',').map(Number);
const TEXT = [['Content-Type', 'text/plain']];
const LARGE = 'é'.repeat(4 * 2 ** 20);
/** HEAD is never plain, so a connection that begins with it stays with node:http. */
const TO_NODE_HTTP = 'HEAD /refuse HTTP/1.1\r\nHost: a\r\n\r\n';
const digest = (bytes) => createHash('sha1').update(bytes).digest('hex');

let server;
let plainCalls = 0;
let hangUps = 0;

/** Answers with all that it can see of the request, in the way that the path names. */
function describeRequest(call) {
  if (call instanceof PlainCall) plainCalls++;
  call.onHangUp(() => hangUps++);
  const { method, path, query } = call;
  const seen = JSON.stringify([method, path, query, [...call.headers], call.bodyLength]);
  const parts = [];
  const answer = () => {
    const text = `${seen} ${digest(Buffer.concat(parts))} é`;
    if (path === '/stream') {
      call.open(TEXT, () => {});
      for (const part of [text, '', '😀']) call.write(part);
      call.end();
    } else if (path === '/bytes') call.sendBytes(200, TEXT, Buffer.from(text), () => {});
    else if (path === '/large') call.send(200, TEXT, text + LARGE);
    else if (path === '/nothing') call.send(204, [], '');
    else if (path === '/close') call.send(200, [['Connection', 'close']], text);
    else if (path !== '/never') call.send(200, TEXT, text);
  };
  const reader = {
    onData(part, isLast) {
      parts.push(Buffer.from(new Uint8Array(part)));
      if (isLast && path === '/later') setImmediate(answer);
      else if (isLast) answer();
      else if (path === '/paused') {
        call.pauseBody();
        setImmediate(() => call.resumeBody());
      }
    },
  };
  if (path === '/refuse') call.send(403, TEXT, seen);
  else if (path === '/held') {
    call.hold(2 ** 20);
    setImmediate(() => call.readBody(reader));
  } else call.readBody(reader);
}

before(async () => {
  server = await nodeEngine.listen('127.0.0.1', 0, describeRequest);
});
after(() => server.closeConnections());

async function turns(count) {
  for (let n = 0; n < count; n++) await turn();
}

async function open({ port } = server) {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
  const caller = { socket, received: '', ended: once(socket, 'end') };
  socket.setEncoding('latin1').on('data', (text) => {
    caller.received += text;
  });
  await once(socket, 'connect');
  return caller;
}

/** Leaves out what only node:http sends, and what HTTP lets differ: reasons, dates and the order of headers. */
function normalised(received) {
  return received.split(/(?=HTTP\/1\.1 \d{3} )/).map((response) => {
    const [status, ...lines] = response.slice(0, response.indexOf('\r\n\r\n')).split('\r\n');
    const body = response.slice(response.indexOf('\r\n\r\n') + 4);
    const headers = lines.filter((line) => !/^(Date:|Keep-Alive:|Connection: keep-alive)/.test(line)).sort();
    return { status: status.slice(9, 12), headers, body: body.length > 50_000 ? digest(body) : body };
  });
}

/** Sends each packet on its own, waits for `expected` responses or for quiet, and then hangs up. */
async function responsesTo(packets, opening, expected = 0) {
  const caller = await open();
  if (opening) {
    caller.socket.write(opening);
    await once(caller.socket, 'data');
    caller.received = '';
  }
  for (const packet of packets) {
    caller.socket.write(packet, 'latin1');
    await turns(3);
  }
  while (!caller.socket.readableEnded && caller.received.split(/HTTP\/1\.1 \d{3} /).length <= expected) await turn();
  await turns(6);
  caller.socket.end();
  await caller.ended;
  return normalised(caller.received);
}

async function assertSame(packets, expected) {
  const responses = await responsesTo(packets, '', expected);
  const sent = JSON.stringify(packets).slice(0, 2000);
  assert.deepEqual(responses, await responsesTo(packets, TO_NODE_HTTP, expected), sent);
  return responses;
}

const message = (start, lines = [], body = '') =>
  [`${start} HTTP/1.1`, 'Host: a', ...lines, `Content-Length: ${body.length}`, 'Accept: */*', '', body].join('\r\n');

function generator(seed) {
  const { below, pick, several } = seeded(seed);
  const PATHS = ['/', '/mcp?a=b?c', '/stream', '/bytes', '/nothing', '/later', '/held', '/paused', '/refuse'];
  const LINES = ['X-A: 1', 'x-a: 2  3', 'Cookie: a=b', 'Connection: Keep-Alive', 'X_b: c:d', 'Upgrade: h2c'];
  const ODD_LINES = [
    ...['Connection: close', 'Connection: upgrade', 'Proxy-Connection: close', 'Expect: 100-continue', 'Expect: x'],
    ...['Transfer-Encoding: chunked', 'Content-Length: 1', 'Host: b', 'X:', 'X:a', 'X: a ', 'X:\ta', ' X: a', 'X: é'],
  ];
  const ODD_BYTES = [...'\r\n\0\t :,09-+aZ/\x7f\xe9', '\r\n', '\r\n\r\n', ''];
  const body = () => pick(['x', '\xe9', '\r\n']).repeat(pick([0, 1, 9, 10, 99, 100, below(3000)]));
  const head = () => [`${pick(['POST', 'GET', 'DELETE', 'OPTIONS'])} ${pick(PATHS)}`, several(3, () => pick(LINES))];
  const mutated = ([start, lines]) => {
    if (below(4) === 0) return message(start, [...lines, pick(ODD_LINES)], body());
    const text = message(start, lines, body());
    const at = below(text.indexOf('\r\n\r\n') + 4);
    return text.slice(0, at) + pick(ODD_BYTES) + text.slice(at + below(2));
  };
  const split = (text) => {
    const cuts = several(3, () => below(Math.min(text.length, pick([100, 5000])))).sort((a, b) => a - b);
    return [0, ...cuts].map((cut, index) => text.slice(cut, cuts[index]));
  };
  return { below, body, head, mutated, split };
}

for (const seed of SEEDS) {
  test(`split and pipelined requests (seed ${seed})`, async () => {
    const { below, body, head, split } = generator(seed);
    const before = plainCalls;
    for (let round = 0; round < 100; round++) {
      const usual = head();
      const requests = Array.from({ length: 4 }, () => message(...(below(3) ? usual : head()), body()));
      const packets = below(3) ? requests.flatMap(split) : split(requests.join(''));
      assert.equal((await assertSame(packets, 4)).length, 4);
    }
    assert.ok(plainCalls - before > 100, 'the plain path took part');
  });

  test(`mutated heads, after the head that they were made from (seed ${seed})`, async () => {
    const { below, body, head, mutated, split } = generator(seed);
    const statuses = new Set();
    for (let round = 0; round < 500; round++) {
      const usual = head();
      const odd = mutated(usual);
      const responses = await assertSame([message(...usual, body()), ...(below(3) ? [odd] : split(odd))], 1);
      statuses.add(responses[1]?.status);
    }
    assert.ok(statuses.has('200') && statuses.has('400'));
  });
}

test('a repeated head with every form of length', async () => {
  const withLength = (length) => message('POST /', [], 'abc').replace(': 3', `: ${length}`);
  for (const length of [
    '03',
    '0',
    '',
    '3 ',
    '+3',
    '3,3',
    '3.0',
    '9'.repeat(15),
    '9'.repeat(16),
    `${'0'.repeat(15)}3`,
  ]) {
    await assertSame([withLength(3), withLength(length), withLength(3)], 1);
  }
  await assertSame([withLength('03'), withLength(3), withLength('003'), withLength(3)], 4);
});

test('heads around the limit on their size', async () => {
  const statuses = new Set();
  for (let size = MAX_HEADER_BYTES - 80; size < MAX_HEADER_BYTES + 20; size += 3) {
    const text = message('POST /', [`X: ${'a'.repeat(size)}`], 'abc');
    statuses.add((await assertSame([text.slice(0, 9000), text.slice(9000)], 1))[0].status);
  }
  assert.deepEqual([...statuses], ['200', '431']);
});

test('bodies larger than a read, and a response that closes', async () => {
  const body = Array.from({ length: 60_000 }, (_, index) => index).join();
  for (const path of ['/', '/held', '/paused', '/refuse']) {
    assert.equal((await assertSame([message(`POST ${path}`, [], body), message('GET /close')], 2)).length, 2);
  }
});

test('a head that comes in two packets stays on the plain path', async () => {
  const [text, before] = [message('POST /', [], 'abc'), plainCalls];
  for (let cut = text.indexOf('\n') + 1; cut < text.length; cut++) {
    await responsesTo([text.slice(0, cut), text.slice(cut)], '', 1);
  }
  assert.equal(plainCalls - before, text.length - text.indexOf('\n') - 1);
});

test('a caller that asks again without reading gets every byte once, in order', async () => {
  const results = [];
  for (const opening of ['', TO_NODE_HTTP]) {
    const caller = await open();
    caller.socket.pause().write(opening);
    for (const start of ['GET /large', 'GET /', 'GET /large', 'GET /close']) {
      await turns(3);
      caller.socket.write(message(start));
    }
    caller.socket.resume();
    await caller.ended;
    caller.socket.destroy();
    results.push(normalised(caller.received).slice(opening ? 1 : 0));
  }
  assert.equal(results[0].length, 4);
  assert.deepEqual(results[0], results[1]);
});

test('a response that closes reaches a caller that is still sending', async () => {
  const rest = 'a'.repeat(2 ** 20);
  for (const [text, status] of [
    [`GET / HTTP/1.1\r\nHost: a\r\nX: ${rest}`, '431'],
    [`GET / HTTP/1.1\r\nHost a\r\n${rest}`, '400'],
    [`GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n${rest}`, '400'],
    [`PUT /refuse HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: 9999999\r\n\r\n${rest}`, '403'],
    [message('GET /close'), '200'],
  ]) {
    const caller = await open();
    caller.socket.pause();
    for (const part of [text, rest, rest]) {
      assert.ifError(await new Promise((resolve) => caller.socket.write(part, resolve)));
      await turns(3);
    }
    caller.socket.end().resume();
    await caller.ended;
    assert.equal(normalised(caller.received)[0].status, status);
  }
});

test('a hang-up is heard once on either path, and leaves no transfer counted', async () => {
  for (const opening of ['', TO_NODE_HTTP]) {
    for (const text of [message('POST /never'), message('POST /', [], 'abc').slice(0, -1)]) {
      await eventually(() => server.transfers.count === 0);
      const before = hangUps;
      await responsesTo([text], opening);
      await eventually(() => hangUps === before + 1 && server.transfers.count === 0);
    }
  }
});

test('a response has the date of its second, and no header can add a line', (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: 1_800_000_000_000 });
  for (let step = 0; step < 40; step++) {
    assert.ok(responseHead(200, TEXT, false).text.includes(`\r\nDate: ${new Date().toUTCString()}\r\n`));
    t.mock.timers.tick(step % 2 ? 1000 : 20 * 86_400_000);
  }
  assert.throws(() => responseHead(302, [['Location', '/\r\nX: y']], false), /line break/);
});

test('the clocks of the plain path', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] });
  const own = await nodeEngine.listen('127.0.0.1', 0, describeRequest);
  t.after(() => own.closeConnections());
  const pass = async (ms) => {
    await turns(3);
    t.mock.timers.tick(ms);
    await turns(3);
  };
  const [idle, waiting, slowHead, slowBody] = [await open(own), await open(own), await open(own), await open(own)];
  const text = message('POST /', [], 'a'.repeat(1000));
  waiting.socket.write(message('POST /never'));
  slowHead.socket.write(text.slice(0, 30));
  slowBody.socket.write(text.slice(0, 100));
  await pass(IDLE_MS);
  assert.ok(!idle.socket.readableEnded);
  slowHead.socket.write(text.slice(30));
  await eventually(() => slowHead.received.startsWith('HTTP/1.1 200'));
  for (let ms = IDLE_MS; ms <= MAX_REQUEST_MS; ms += IDLE_MS) {
    assert.ok(!slowBody.socket.readableEnded);
    slowBody.socket.write('a');
    await pass(IDLE_MS);
  }
  await Promise.all([idle.ended, slowBody.ended]);
  assert.ok(!waiting.socket.readableEnded);
  for (const { socket } of [idle, waiting, slowHead, slowBody]) socket.destroy();
});

test('a reader may pause for 20 s, and is then dropped', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] });
  let call;
  const own = await nodeEngine.listen('127.0.0.1', 0, (each) => {
    call = each;
    call.open(TEXT, () => {});
    call.write(LARGE.repeat(4));
  });
  t.after(() => own.closeConnections());
  const socket = connect(own.port, '127.0.0.1').on('error', () => {});
  t.after(() => socket.destroy());
  socket.write(message('GET /'));
  await eventually(() => call?.backlog > 0);
  t.mock.timers.tick(2 * IDLE_MS);
  assert.ok(!call.isOver);
  t.mock.timers.tick(IDLE_MS);
  assert.ok(call.isOver);
});
