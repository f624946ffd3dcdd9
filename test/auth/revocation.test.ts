// All that a credential has started ends with it, and all that another has started stays.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { auditLog } from '../support/audit.ts';
import { HttpCaller } from '../support/callers.ts';
import { folderWith, unruly } from '../support/gateway.ts';
import { bearer, head, metricsOf, post, rawSocket } from '../support/http.ts';
import { IO, modern, request, toolCall } from '../support/messages.ts';
import { ENGINES, needsProgram } from '../support/needs.ts';
import { eventually, isRunning, scratch, writeTree } from '../support/processes.ts';
import { shellOf } from '../support/shell.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';
import { tokenRecord, withTokens } from '../support/tokens.ts';

const rights = ['basic', 'gateway', 'shell'];

/** A server with the tokens `gone` and `stays`. */
async function twoTokens(t, { args = [], folder = scratch(), ...options } = {}) {
  const tokenFile = (name) => join(folder, `tokens/${name}.json`);
  const write = (name, more = {}) =>
    writeTree({ [`tokens/${name}.json`]: tokenRecord(name, name, { rights, ...more }) }, folder);
  for (const name of ['gone', 'stays']) write(name);
  const server = await withTokens(t, { folder, args, ...options });
  return Object.assign(server, {
    write,
    as: (name) => withCalls(server, bearer(name)),
    revoke: () => rmSync(tokenFile('gone'), { force: true }),
    shows: (pattern) => eventually(async () => pattern.test(await metricsOf(server, bearer('stays'))), String(pattern)),
  });
}

test('its shells end, with their loops and their daemons', async (t) => {
  const cwd = scratch();
  const server = await twoTokens(t, { args: ['--shell', '--sandbox=off'], cwd });
  const [gone, stays] = ['gone', 'stays'].map((name) => shellOf(server, undefined, bearer(name)));
  await stays.run('KEPT=yes');
  await gone.run("setsid sh -c 'echo $$ > daemon; exec sleep 600' & until [ -s daemon ]; do sleep 0.01; done");
  await gone.begin('echo $$ > shell; while :; do echo loop; sleep 0.05; done', 'loop');
  const started = ['daemon', 'shell'].map((name) => Number(readFileSync(join(cwd, name), 'utf8')));
  assert.ok(started.every(isRunning));
  server.revoke();
  await eventually(() => !started.some(isRunning));
  assert.deepEqual(await stays.brief('echo $KEPT'), [0, 'yes\n']);
});

test('its edit is not written, and nor is the write that waits behind it', async (t) => {
  const text = `${'filler\n'.repeat(2e6)}0`;
  const [cwd, audit] = [writeTree({ large: text }), auditLog()];
  const server = await twoTokens(t, { args: ['--shell', '--sandbox=off', audit.flag], cwd });
  const edits = Array.from({ length: 1000 }, (_, n) => ({ old_text: `\n${n}`, new_text: `\n${n + 1}` }));
  const running = [post(server.url, toolCall('edit_file', { path: 'large', edits }), bearer('gone'))];
  await server.shows(/^pinion_requests_running 1/m);
  running.push(post(server.url, toolCall('write_file', { path: 'large', content: '' }), bearer('gone')));
  await server.shows(/^pinion_requests_running 2/m);
  server.revoke();
  await Promise.all(running);
  assert.deepEqual(
    (await audit.next(2)).map(({ outcome }) => outcome),
    ['error', 'error'],
  );
  assert.ok(readFileSync(join(cwd, 'large'), 'utf8') === text);
});

for (const [runtime, options] of [
  ['wasm', {}],
  ['tcl', needsProgram('tclsh')],
]) {
  test(`its Tcl sessions end under --runtime ${runtime}, and do not come back with the token`, options, async (t) => {
    const server = await twoTokens(t, { args: [`--runtime=${runtime}`] });
    for (const name of ['gone', 'stays']) await server.as(name).run('set kept 1', { session: 'idle' });
    const running = post(
      server.url,
      toolCall('bin__tcl_execute', { script: 'after 25000', session: 'busy' }),
      bearer('gone'),
    );
    await server.shows(/^pinion_tcl_sessions 3/m);
    server.revoke();
    await running;
    await server.shows(/^pinion_tcl_sessions 1/m);
    if (runtime === 'tcl') await server.shows(/^pinion_tcl_workers 1/m);
    server.write('gone');
    assert.deepEqual(await server.as('gone').run('info exists kept', { session: 'idle' }), ok('0'));
    assert.deepEqual(await server.as('stays').run('info exists kept', { session: 'idle' }), ok('1'));
  });
}

test('its call that waits for an answer is cancelled, though no request is open', async (t) => {
  const server = await twoTokens(t, { folder: folderWith({ a: unruly() }) });
  const ask = (more) =>
    modern(request('tools/call', { name: 'mcp__a__ask', ...more }), { [`${IO}clientCapabilities`]: { roots: {} } });
  const { requestState } = (await post(server.url, ask(), bearer('gone'))).json.result;
  server.revoke();
  await eventually(async () => (await server.as('stays').json('mcp__a__status')).cancelled === 1);
  server.write('gone');
  const { error } = (await post(server.url, ask({ requestState, inputResponses: {} }), bearer('gone'))).json;
  assert.match(error.message, /unknown, used or expired/);
});

test('a token that gains a right keeps what it has, and one that loses a right does not', async (t) => {
  const server = await twoTokens(t);
  const caller = new HttpCaller(server.url, bearer('stays'));
  t.after(() => caller.close());
  await caller.handshake('2025-06-18');
  await caller.listen();
  const hasSession = async () => (await server.as('stays').run('info exists kept', { session: 's' })).text === '1';
  await server.as('stays').run('set kept 1', { session: 's' });
  server.write('stays', { rights: [...rights, 'admin'] });
  await eventually(() => caller.notified('notifications/tools/list_changed').length);
  assert.ok((await server.as('stays').listed()).includes('sbin__tcl_tool_add'));
  assert.ok(await hasSession());
  server.write('stays');
  await eventually(async () => !(await hasSession()));
});

test('anonymous callers lose what they have when a reload takes a right from them', async (t) => {
  const path = join(writeTree({ config: { anonymous: 'basic,gateway' } }), 'config');
  const server = await ownServer(t, { args: [`--config=${path}`] });
  await server.run('set kept 1', { session: 's' });
  for (const [index, [anonymous, kept]] of [
    ['gateway,basic', '1'],
    ['basic', '0'],
  ].entries()) {
    writeFileSync(path, JSON.stringify({ anonymous }));
    server.child.kill('SIGHUP');
    await eventually(() => server.stderr.split('reloaded').length === index + 2);
    assert.deepEqual(await server.run('info exists kept', { session: 's' }), ok(kept));
  }
});

for (const { engine, options } of ENGINES) {
  for (const [path, Transport] of [
    ['/mcp', StreamableHTTPClientTransport],
    ['/sse', SSEClientTransport],
  ]) {
    test(`its streamed call on ${path} gets an error, and is audited as one, on ${engine}`, options, async (t) => {
      const audit = auditLog();
      const server = await twoTokens(t, { engine, args: ['--shell', '--sandbox=off', audit.flag], cwd: scratch() });
      const client = new Client({ name: 'test', version: '1' });
      t.after(() => client.close());
      await client.connect(new Transport(new URL(path, server.url), { requestInit: { headers: bearer('gone') } }));
      const call = { name: 'shell_run', arguments: { command: 'echo begun; sleep 600' } };
      const onprogress = server.revoke;
      await assert.rejects(client.callTool(call, undefined, { onprogress, timeout: 15_000 }), /credential has ended/);
      assert.equal((await audit.next())[0].outcome, 'error');
    });
  }

  test(`a body that arrives after its token has gone is refused on ${engine}`, options, async (t) => {
    const server = await twoTokens(t, { engine });
    const body = JSON.stringify(toolCall('echo', { text: 'late' }));
    const raw = await rawSocket(server.port);
    t.after(() => raw.socket.destroy());
    raw.socket.write(head({ ...bearer('gone'), 'Content-Length': body.length }));
    await server.as('gone').listed();
    server.revoke();
    await eventually(async () => (await post(server.url, request('ping'), bearer('gone'))).status === 401);
    raw.socket.write(body);
    assert.match(await eventually(() => raw.received), /^HTTP\/1.1 401/);
  });

  test(
    `a request that waits for its token to be checked keeps its headers and body on ${engine}`,
    options,
    async (t) => {
      const server = await twoTokens(t, { engine });
      // An unknown token waits for the next check of the folder when there has just been one.
      for (const [index, length] of [1, 1, 1, 3e6, 3e6].entries()) {
        const [name, text] = [`new${index}`, 'x'.repeat(length)];
        await post(server.url, request('ping'), bearer('wrong'));
        server.write(name);
        const { json } = await post(server.url, modern(toolCall('echo', { text })), bearer(name));
        assert.ok(json.result.content[0].text === text);
      }
    },
  );
}
