import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { StdioCaller } from '../support/callers.ts';
import { folderWith, unruly } from '../support/gateway.ts';
import { bearer, EVENTS, head, metricsOf, open, post, rawSocket, readEvents, wholeRequest } from '../support/http.ts';
import { modern, request, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { eventually, PINION, scratch } from '../support/processes.ts';
import { MB, sharedByTwo } from '../support/sharing.ts';
import { NEEDS_WORKER, ok } from '../support/tcl.ts';

const CALLS_A_TOOL = 'mcp::call echo {text served}';
/** In large pieces: workers have a low priority, so on a busy machine byte by byte nears the time limit. */
const megabytes = (count) => `[string repeat [string repeat x 1000] ${count * 1000}]`;
const REFUSAL = /no memory to spare.*--max-memory-mb/;
const several = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

for (const { engine, options } of ENGINES) {
  describe(`the memory budget on ${engine}`, options, () => {
    const start = (t, ...args) => sharedByTwo(t, { engine, args: ['--max-memory-mb=128', ...args] });

    test('unfinished uploads count from their first byte, and are refused past the budget', async (t) => {
      const server = await start(t);
      const uploads = await several(20, () => rawSocket(server.port));
      for (const { socket } of uploads) socket.write(`${head({ 'Content-Length': 8 * MB })}{`);
      const refused = () => uploads.filter(({ received }) => REFUSAL.test(received));
      await eventually(() => refused().length === 14);
      assert.match(refused()[0].received, /^HTTP\/1.1 429.*retry-after/is);
      assert.equal(await server.usedMb(), 96);
      assert.match(await metricsOf(server), /^pinion_memory_budget_bytes 134217728$/m);
      assert.deepEqual(await server.other.run(CALLS_A_TOOL), ok('served'));
      for (const { socket } of uploads) socket.destroy();
      await server.untilUsed((mb) => mb <= 12.8);
    });

    test('so does an upload that does not state its length', async (t) => {
      const server = await start(t, '--max-memory-mb=64', '--max-message-mb=32');
      const upload = await rawSocket(server.port);
      upload.socket.write(`${head({ 'Transfer-Encoding': 'chunked' })}1f00000\r\n${' '.repeat(25 * MB)}`);
      await eventually(() => REFUSAL.test(upload.received));
      await server.untilUsed((mb) => mb === 0);
      upload.socket.destroy();
    });

    test("a revoked token's uploads end, and give their memory back", async (t) => {
      const folder = scratch();
      const server = await sharedByTwo(t, { engine, folder });
      const upload = await rawSocket(server.port);
      const { socket } = upload;
      socket.write(`${head({ 'Content-Length': 8 * MB, ...bearer('secret') })}{`);
      const trickle = setInterval(() => socket.write(' '.repeat(8192)), 100);
      t.after(() => clearInterval(trickle));
      await server.untilUsed((mb) => mb === 16);
      rmSync(join(folder, 'tokens/other.json'));
      await server.untilUsed((mb) => mb === 0);
      assert.match(await eventually(() => upload.received), /^HTTP\/1.1 401/);
      socket.destroy();
    });

    test('a reply counts until it has been read', async (t) => {
      const server = await start(t, '--max-memory-mb=64');
      const echo = toolCall('echo', { text: 'x'.repeat(13 * MB) });
      const readers = [];
      for (let held = 1; held <= 2; held++) {
        readers.push(await rawSocket(server.port));
        readers.at(-1).socket.pause().write(wholeRequest(echo));
        await server.untilUsed((mb) => Math.round(mb) === 13 * held);
      }
      assert.match((await post(server.url, echo)).body, REFUSAL);
      assert.deepEqual(await server.other.run(CALLS_A_TOOL), ok('served'));
      for (const { socket } of readers) socket.resume();
      await eventually(() => readers.every(({ received }) => received.endsWith('}')));
      assert.ok(readers.every(({ received }) => received.length > 13 * MB));
      await server.untilUsed((mb) => mb === 0);
      for (const { socket } of readers) socket.destroy();
    });

    test('listens on one old SSE stream count as running calls', async (t) => {
      const server = await start(t, '--max-concurrent=2');
      const stream = readEvents(await open(new URL('/sse', server.url), { method: 'GET', headers: EVENTS }));
      t.after(stream.close);
      const address = new URL((await eventually(() => stream.events[0])).data, server.url);
      const listen = () => modern(request('subscriptions/listen', { notifications: { toolsListChanged: true } }));
      const replies = [];
      for (let count = 0; count < 5; count++) replies.push((await post(address, JSON.stringify(listen()))).body);
      const all = () => [...replies, ...stream.events.map(({ data }) => data)];
      await eventually(() => all().filter((text) => text.includes('--max-concurrent')).length === 3);
    });

    test('SIGTERM lets an upload arrive, and a reply be read', async (t) => {
      const server = await start(t);
      const [reader, writer] = await several(2, () => rawSocket(server.port));
      reader.socket.pause().write(wholeRequest(toolCall('echo', { text: 'x'.repeat(12 * MB) })));
      await server.untilUsed((mb) => Math.round(mb) === 12);
      const upload = wholeRequest(toolCall('echo', { text: `${'y'.repeat(MB)}end` }));
      writer.socket.write(upload.slice(0, -100));
      await server.untilUsed((mb) => mb > 13);
      server.child.kill('SIGTERM');
      await once(AbortSignal.timeout(1500), 'abort');
      writer.socket.write(upload.slice(-100));
      reader.socket.resume();
      assert.deepEqual(await server.exited, [0, null]);
      await eventually(() => writer.received.includes('yend"') && reader.received.endsWith('}'));
      assert.ok(reader.received.length > 12 * MB);
    });
  });
}

test('scripts count at every depth', async (t) => {
  const server = await sharedByTwo(t, { args: ['--max-memory-mb=256'] });
  const nests = await server.add(`set held ${megabytes(40)}; mcp::call $self [list self $self]`, {
    parameters: [{ name: 'self', type_name: 'string', required: true }],
  });
  assert.match((await server.call(nests, { self: nests })).text, /--max-memory-mb/);
  await server.untilUsed((mb) => mb <= 25.6);
  assert.deepEqual(await server.run(`string length ${megabytes(40)}`), ok('40000000'));
});

test("what mcp::parallel gathers counts against the script's memory", async (t) => {
  const server = await sharedByTwo(t, { folder: folderWith({ u: unruly() }), args: ['--tcl-memory-mb=32'] });
  assert.match((await server.run('mcp::parallel [lrepeat 1000 mcp__u__huge {}]')).text, /--tcl-memory-mb/);
  await server.untilUsed((mb) => mb <= 102.4);
});

test("a request's limits hold for a script's call", async (t) => {
  const server = await sharedByTwo(t);
  const call = (count) => server.run(`mcp::call -json echo "{\\"a\\":\\[[string repeat {{},} ${count}]{}\\]}"`);
  assert.match((await call(6e6)).text, /larger than 16 MB/);
  assert.match((await call(2e6)).text, /1000000 values/);
});

test('a script that is busy with JSON stops at its time limit', async (t) => {
  const server = await sharedByTwo(t);
  const script = 'set j "\\[[string repeat {1,} 900000]1\\]"; while 1 {json get [append j " "] 0}';
  assert.match((await server.run(script, { timeout_ms: 1000 })).text, /time limit/);
});

test("one credential's blocked scripts leave workers for another", async (t) => {
  const server = await sharedByTwo(t, { args: ['--tcl-queue=4'] });
  const sleepers = Array.from({ length: 13 }, () => server.run('time {after 600000}', { timeout_ms: 600_000 }));
  for (const sleeper of sleepers) sleeper.catch(() => {});
  assert.match((await Promise.race(sleepers)).text, /queue of 4 is full/);
  assert.deepEqual(await several(3, () => server.other.run(NEEDS_WORKER)), Array(3).fill(ok('ran')));
});

test("one credential's sessions leave room for another's, and a refusal loses none", async (t) => {
  const server = await sharedByTwo(t, { args: ['--tcl-sessions-mb=64'] });
  const kept = [];
  for (let size = 8e6; size > 1e4; ) {
    const session = `s${kept.length}`;
    const { isError } = await server.run(`set a [string repeat x ${size}]; list`, { session });
    if (isError) size /= 4;
    else kept.push([session, size]);
  }
  assert.ok(kept.length > 4);
  await server.other.run('set a [string repeat y 1000000]; list', { session: 'mine' });
  assert.deepEqual(await server.other.run('string length $a', { session: 'mine' }), ok('1000000'));
  for (const [session, size] of kept)
    assert.deepEqual(await server.run('string length $a', { session }), ok(`${size}`));
});

test('a long batch lets other callers in between its calls', async (t) => {
  const audit = auditLog();
  const server = await sharedByTwo(t, { args: [audit.flag] });
  await several(200, () => server.add('list', { description: 'word '.repeat(1000) }));
  await audit.next(200);
  let isDone = false;
  const calls = Array.from({ length: 100 }, () => toolCall('bin__list_tools', { limit: 200, format: 'detailed' }));
  const batch = post(server.url, calls).finally(() => {
    isDone = true;
  });
  while (!isDone) await server.other.call('echo', { text: 'a' });
  assert.equal((await batch).json.length, 100);
  const order = (await audit.next(101)).map(({ tool }) => tool).join();
  assert.match(order, /list_tools,echo,.*list_tools/);
});

test("the values in a child's answer count before it is parsed", async (t) => {
  const server = await sharedByTwo(t, { folder: folderWith({ u: unruly('noisy') }), args: ['--max-memory-mb=128'] });
  assert.match((await server.call('mcp__u__values', { count: 5e6 })).text, REFUSAL);
  assert.deepEqual(await server.call('mcp__u__values', { count: 1.1e6 }), ok('many'));
});

test('a session can be ended when there is no memory to run a script in it', async (t) => {
  const server = await sharedByTwo(t, { args: ['--max-memory-mb=128'] });
  assert.deepEqual(await server.run(`set a ${megabytes(20)}; list`, { session: 's' }), ok(''));
  const uploads = await several(4, () => rawSocket(server.port));
  for (const { socket } of uploads) socket.write(`${head({ 'Content-Length': 7 * MB })}{`);
  await server.untilUsed((mb) => mb > 75);
  assert.match((await server.run('list', { session: 's' })).text, /--max-memory-mb/);
  assert.deepEqual(await server.run('', { session: 's', end_session: true }), ok(''));
  assert.deepEqual(await server.run('info exists a', { session: 's' }), ok('0'));
  for (const { socket } of uploads) socket.destroy();
});

test('on stdio, calls wait while their replies are not read, and no reply is left out', async (t) => {
  const root = scratch();
  writeFileSync(join(root, 'a.png'), Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), Buffer.alloc(3 * MB)]));
  const host = new StdioCaller([...PINION, '--shell', `--filesystem-root=${root}`, '--max-memory-mb=64']);
  t.after(() => host.close());
  host.server.child.stdout.pause();
  for (let count = 0; count < 30; count++) host.tell(toolCall('read_file', { path: join(root, 'a.png') }));
  await once(AbortSignal.timeout(1500), 'abort');
  host.server.child.stdout.resume();
  await eventually(() => host.inbox.length === 30);
  assert.deepEqual(
    host.inbox.map(({ result }) => result?.content[0].type),
    Array(30).fill('image'),
  );
});
