// What the spans say, and how a caller's trace goes on.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describing, fileWith, json, mockApi, parameter } from '../gateway/openapi/support.ts';
import { FOR_HOURS, site } from '../runs/site.ts';
import { gateway } from '../support/gateway.ts';
import { post } from '../support/http.ts';
import { request, textOf, toolCall } from '../support/messages.ts';
import { ENGINES, needsProgram } from '../support/needs.ts';
import { eventually } from '../support/processes.ts';
import { ERAS, overHttp, overStdio, pinionWith, scripted, tool } from '../support/relay.ts';
import { mockRemote } from '../support/remote.ts';
import { ADMIN, ownServer } from '../support/tcl.ts';
import { closed, collector, PARENT, TRACE, traceparent } from './collector.ts';

const ask = async ({ url }, name, args, meta = { traceparent }, headers = {}) =>
  (await post(url, toolCall(name, args, meta), headers)).json;
const under = ({ spanId }) => `00-${TRACE}-${spanId}-01`;
const child = (era) => scripted({ tools: [tool('look')] }, era);

test('a trace goes on through a script, a saved tool, two children and a REST API', async (t) => {
  const [seen, remote, api] = await Promise.all([collector(t), mockRemote(t), mockApi(t)]);
  const get = { operationId: 'get', parameters: [parameter('id', 'path')] };
  const a = { openapi: fileWith(describing({ '/pets/{id}': { get } })), url: `${api.url}?key=key-in-url` };
  const server = await gateway(t, { c: child(), r: { url: remote.url } }, { env: seen.env });
  await server.call('sbin__mcp_add', { id: 'a', name: 'a', ...a });
  const saved = await server.add('mcp::call mcp__c__look {}');
  const script = `const look = await tools['${saved}']({});
    await tools.mcp__r__echo({ text: 'argument-1' });
    await tools.mcp__a__get({ id: 'argument-2' });
    return look`;
  const carried = { tracestate: 'congo=t61,rojo=00f', baggage: 'user=baggage-1' };
  const { _meta } = JSON.parse(textOf(await ask(server, 'bin__js_execute', { script }, { traceparent, ...carried })));
  await closed(server);

  assert.deepEqual(seen.tree(), [
    'server tools/call bin__js_execute',
    `  internal tools/call ${saved}`,
    '    internal tools/call mcp__c__look',
    '      client tools/call look',
    '  internal tools/call mcp__r__echo',
    '    client tools/call echo',
    '  internal tools/call mcp__a__get',
    '    client GET /pets/{id}',
  ]);
  const [look, echo, rest] = await Promise.all(['tools/call look', 'tools/call echo', 'GET /pets/{id}'].map(seen.span));
  assert.deepEqual(_meta, { traceparent: under(look), ...carried, progressToken: _meta.progressToken });
  assert.deepEqual([look.traceId, look.traceState], [TRACE, carried.tracestate]);
  assert.equal(look.attributes['network.transport'], 'pipe');

  const overHttp = remote.seen.find(({ method }) => method === 'tools/call');
  assert.equal(overHttp.message.params._meta.traceparent, under(echo));
  assert.equal(`${echo.attributes['server.address']}:${echo.attributes['server.port']}`, remote.address);
  const inHeaders = ({ headers }) => [headers.traceparent, headers.tracestate, headers.baggage];
  assert.deepEqual(inHeaders(overHttp), [under(echo), carried.tracestate, undefined]);
  assert.deepEqual(inHeaders(api.seen.at(-1)), [under(rest), carried.tracestate, undefined]);
  assert.equal(rest.attributes['http.response.status_code'], 200);

  assert.doesNotMatch(JSON.stringify(seen.posts), /argument-|baggage-1|key-in-url/);
  assert.equal(seen.points('mcp.client.operation.duration').length, 2);
  assert.equal(seen.points('http.client.request.duration')[0].count, 1);
  assert.equal(seen.points('pinion.call.duration').length, 4);
});

for (const era of ERAS) {
  test(`on stdio, a ${era} call with a large relayed result has its spans by the time Pinion exits`, async (t) => {
    const seen = await collector(t);
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: seen.url };
    const client = await overStdio(t, { ...pinionWith({ c: child(era) }), env }, { era });
    const text = 'large '.repeat(100_000);
    const result = { content: [{ type: 'text', text }] };
    assert.equal(await client.text('mcp__c__look', { result }, { traceparent }), text);
    client.server.child.stdin.end();
    await client.server.exited;
    assert.deepEqual(seen.tree(), ['server tools/call mcp__c__look', '  client tools/call look']);
    const { attributes, status } = await seen.span('tools/call mcp__c__look');
    assert.match(attributes['jsonrpc.request.id'], /^\d+$/);
    assert.deepEqual(status, { code: 0 });
    assert.deepEqual(attributes, {
      'mcp.method.name': 'tools/call',
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'mcp__c__look',
      'mcp.protocol.version': era === 'modern' ? '2026-07-28' : '2025-11-25',
      'network.transport': 'pipe',
      'jsonrpc.request.id': attributes['jsonrpc.request.id'],
      'pinion.caller': 'local',
    });
  });
}

test('a call that asks in rounds has a span for each request, and the last has its failure', async (t) => {
  const seen = await collector(t);
  const server = await gateway(t, { c: child() }, { env: seen.env });
  const answer = () => ({ action: 'accept', content: {} });
  const client = await overHttp(t, server, { era: 'modern', capabilities: { elicitation: {} }, answer });
  const question = { method: 'elicitation/create', params: { message: '?', requestedSchema: { type: 'object' } } };
  const script = `await tools.mcp__c__look(${JSON.stringify({ question })}); throw new Error('late')`;
  await client.call('bin__js_execute', { script }, { traceparent });
  await closed(server);
  const requests = seen.spans().filter(({ parentSpanId }) => parentSpanId === PARENT);
  const named = 'tools/call bin__js_execute';
  assert.deepEqual(
    requests.map(({ name, status }) => [name, status.code]),
    [
      [named, 0],
      [named, 2],
    ],
  );
});

for (const { engine, options } of ENGINES) {
  test(`on ${engine}, the header is the parent, or a link if _meta has one`, options, async (t) => {
    const seen = await collector(t);
    const server = await ownServer(t, { engine, env: seen.env });
    const other = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    await ask(server, 'echo', { text: '' }, {}, { traceparent, tracestate: 'a=1' });
    await ask(server, 'echo', { text: '' }, { traceparent }, { traceparent: other, tracestate: 'a=1' });
    await ask(server, 'echo', { text: '' }, {});
    await closed(server);
    const [byHeader, byBoth, byNone] = seen.spans();
    assert.deepEqual([byHeader.traceId, byHeader.parentSpanId, byHeader.traceState], [TRACE, PARENT, 'a=1']);
    assert.equal(byHeader.links, undefined);
    assert.deepEqual([byBoth.traceId, byBoth.parentSpanId, byBoth.traceState], [TRACE, PARENT, undefined]);
    assert.deepEqual([byBoth.links[0].traceId, byBoth.links[0].spanId], other.split('-').slice(1, 3));
    assert.deepEqual([byNone.parentSpanId, byNone.traceId.length], [undefined, 32]);
  });
}

test('only well-formed trace fields go on, within their limits, and none fails a call', async (t) => {
  const seen = await collector(t);
  const server = await gateway(t, { c: child() }, { env: seen.env });
  const passedOn = async (meta) => JSON.parse(textOf(await ask(server, 'mcp__c__look', {}, meta)))._meta;
  const zero = (length) => '0'.repeat(length);
  const invalid = [7, {}, '', traceparent.toUpperCase(), `${traceparent}-x`, `ff${traceparent.slice(2)}`];
  for (const bad of [...invalid, `00-${zero(32)}-${PARENT}-01`, `00-${TRACE}-${zero(16)}-01`]) {
    const meta = await passedOn({ traceparent: bad, tracestate: 'a=1' });
    assert.match(meta.traceparent, new RegExp(`^00-(?!${TRACE}|0{32})[\\da-f]{32}-[\\da-f]{16}-01$`));
    assert.equal(meta.tracestate, undefined);
  }
  assert.ok((await passedOn({ traceparent: `01${traceparent.slice(2)}-more` })).traceparent.startsWith(`00-${TRACE}`));

  const mixed = await passedOn({ traceparent, tracestate: 'a=1, b=2\r\nx: y,c=é,d=4', baggage: 'k=v;p,l=\n1,=,m=%20' });
  assert.deepEqual([mixed.tracestate, mixed.baggage], ['a=1,d=4', 'k=v;p,m=%20']);
  const list = (count) => Array.from({ length: count }, (_, index) => `k${index}=${'v'.repeat(96)}`).join(',');
  const long = await passedOn({ traceparent, tracestate: list(1000), baggage: list(1000) });
  assert.deepEqual([long.tracestate, long.baggage], [list(5), list(81)]);

  const unsampled = await passedOn({ traceparent: `00-${'c'.repeat(32)}-${PARENT}-00` });
  assert.match(unsampled.traceparent, /^00-c{32}-[\da-f]{16}-00$/);
  await closed(server);
  assert.ok(seen.spans().length > 20 && !seen.spans().some(({ traceId }) => traceId === 'c'.repeat(32)));
});

test("a failure has its type and message, with no secret and none of a script's output", async (t) => {
  const [seen, api] = await Promise.all([
    collector(t),
    mockApi(t, (_, response) => json(response, ['of-the-api'], 404)),
  ]);
  const env = { ...seen.env, OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Basic%20of-the-exporter' };
  const server = await gateway(t, { c: { ...child(), env: { API_KEY: 'of-the-child' } } }, { env });
  const openapi = fileWith(describing({ '/gone': { get: { operationId: 'get' } } }));
  await server.call('sbin__mcp_add', { id: 'a', name: 'a', openapi, url: api.url });
  await ask(server, 'mcp__c__look', { error: { code: -32001, message: 'not of-the-child or of-the-exporter' } });
  await ask(server, 'bin__js_execute', {
    script: `console.log('print' + 'ed'); throw new Error('boom ' + 'x'.repeat(1e5))`,
  });
  await ask(server, 'mcp__a__get', {});
  await ask(server, 'no_such_tool', {});
  await closed(server);
  const failure = async (name) => {
    const { status, attributes } = await seen.span(name);
    return [status.code, attributes['error.type'], attributes['rpc.response.status_code'], status.message];
  };
  const refused = [2, '-32001', '-32001', 'not [hidden] or [hidden]'];
  assert.deepEqual(await failure('tools/call look'), refused);
  assert.deepEqual(await failure('tools/call mcp__c__look'), refused);
  assert.deepEqual(await failure('GET /gone'), [2, '404', undefined, undefined]);
  assert.deepEqual(await failure('tools/call bin__js_execute'), [2, 'tool_error', undefined, 'script_error']);
  assert.match((await failure('tools/call (unknown)')).join(), /^2,-32602,-32602,.*no_such_tool/);
  assert.equal((await seen.span('tools/call (unknown)')).attributes['pinion.reason'], 'unknown_tool');
  assert.doesNotMatch(JSON.stringify(seen.posts.map(({ body }) => body)), /printed|boom|of-the-/);
});

test('arguments and results are in spans when asked for, cut and without secrets', async (t) => {
  const seen = await collector(t);
  const env = { ...seen.env, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' };
  const server = await gateway(t, { c: child() }, { env });
  const result = { content: [{ type: 'text', text: 'large '.repeat(100_000) }] };
  assert.deepEqual((await ask(server, 'mcp__c__look', { password: 'hunter2', n: 1, result })).result, result);
  const { attributes } = await seen.span('tools/call mcp__c__look');
  const [args, shown] = ['arguments', 'result'].map((part) => JSON.parse(attributes[`gen_ai.tool.call.${part}`]));
  assert.deepEqual([args.password, args.n], ['[hidden]', 1]);
  assert.match(shown.content[0].text, /^large .{1990,2000}\[\d+ more characters]$/);
  await ask(server, 'bin__js_execute', { script: `throw new Error('boom ' + 'x'.repeat(1e5))` });
  assert.match((await seen.span('tools/call bin__js_execute')).status.message, /^.{0,50}boom x{400,500}…$/);
});

test("callers' own names make no new series", async (t) => {
  const seen = await collector(t);
  const server = await gateway(t, { c: child() }, { env: seen.env });
  for (let serial = 0; serial < 5; serial++) {
    for (const name of [`made_up${serial}`, `mcp__c__made_up${serial}`]) await ask(server, name, {});
    await post(server.url, request(`made_up/${serial}`));
    await post(server.url, request('prompts/get', { name: `c__made_up${serial}` }));
  }
  await closed(server);
  const points = seen.points('mcp.server.operation.duration').filter(({ attributes }) => attributes['error.type']);
  assert.deepEqual(
    points.map(({ count, attributes }) => [attributes['mcp.method.name'], count]),
    [
      ['tools/call', 10],
      ['_OTHER', 5],
      ['prompts/get', 5],
    ],
  );
  assert.doesNotMatch(JSON.stringify([points, seen.spans().map(({ name }) => name)]), /made_up/);
});

test("the exporter's headers reach no child, shell or tclsh", needsProgram('tclsh'), async (t) => {
  const seen = await collector(t);
  const env = { ...seen.env, OTEL_EXPORTER_OTLP_HEADERS: 'key=of-the-exporter' };
  const args = [
    '--privileged',
    '--shell',
    '--sandbox=off',
    '--shell-env=*',
    '--runtime=tcl',
    '--anonymous=basic,gateway,admin,shell',
  ];
  const server = await ownServer(t, { args, env });
  const command = ['-c', 'env >&2; exit 1'];
  const texts = [
    (await server.call('shell_run', { command: 'env' })).text,
    (await server.run('array get env')).text,
    (await server.call('sbin__mcp_add', { id: 'c', name: 'c', command: 'sh', args: command })).text,
  ];
  for (const text of texts) assert.match(text, /PATH/);
  assert.doesNotMatch(texts.join(), /OTLP_HEADERS|of-the-exporter/);
});

test('a run keeps its trace when it is killed and goes on elsewhere, with one span for each call', async (t) => {
  const [seen, place] = [await collector(t), site(t)];
  const first = await place.serve(ADMIN, { env: seen.env });
  const inner = `await tools.mcp__s__write({ id: 2 }); await tools.mcp__s__read({ id: 3, until: ${place.gate} })`;
  const script = `await tools.mcp__s__write({ id: 1 });
    await tools.bin__js_execute({ script: ${JSON.stringify(inner)} });
    await tools.echo({ text: '' })`;
  const { run } = (await ask(first, 'bin__js_execute', { script, background: true })).result.structuredContent;
  await place.called('read 3');
  await eventually(() => seen.spans().filter(({ name }) => name === 'tools/call mcp__s__write').length === 2);
  await first.stop();
  const killedAt = Date.now();
  place.openGate();
  const second = await place.serve(ADMIN, { env: seen.env });
  assert.equal((await second.end(run)).status, 'done');
  await closed(second);
  assert.deepEqual(
    seen.tree().filter((line) => !line.includes('client')),
    [
      'server tools/call bin__js_execute',
      '  internal tools/call bin__js_execute',
      '    internal tools/call mcp__s__write',
      '    internal tools/call bin__js_execute',
      '      internal tools/call mcp__s__write',
      '      internal tools/call mcp__s__read',
      '    internal tools/call echo',
    ],
  );
  const whole = seen.spans().findLast(({ attributes }) => attributes['pinion.run'] === run);
  assert.ok(Number(whole.startTimeUnixNano) / 1e6 < killedAt);
});

test('a run that is cancelled in its sleep ends its one span', async (t) => {
  const [seen, place] = [await collector(t), site(t)];
  const server = await place.serve([], { env: seen.env });
  const script = `await tools.echo({ text: '' }); ${FOR_HOURS}`;
  const { run } = (await ask(server, 'bin__js_execute', { script, background: true })).result.structuredContent;
  await place.asleep(run);
  await server.result('bin__run_cancel', { run });
  await server.end(run);
  await closed(server);
  const lines = [
    'server tools/call bin__js_execute',
    '  internal tools/call bin__js_execute',
    '    internal tools/call echo',
  ];
  assert.deepEqual(seen.tree(), lines);
  assert.match(seen.spans().find(({ status }) => status.code === 2).status.message, /cancelled/);
});
