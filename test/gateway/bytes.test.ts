// A large result is relayed as bytes, and means just what it would if it had been parsed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { countValues } from '../../src/base/json-limits.ts';
import { plainAnswerIn } from '../../src/client/plain-answer.ts';
import { PlainJsonReader } from '../../src/client/plain-json.ts';
import { parsedOnUse, resultAsBytes } from '../../src/protocol/content.ts';
import { StdioCaller } from '../support/callers.ts';
import { childFile, gateway, node } from '../support/gateway.ts';
import { EVENTS, metricsOf, post } from '../support/http.ts';
import { LEGACY, modern, toolCall } from '../support/messages.ts';
import { PINION } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { mockRemote } from '../support/remote.ts';

const BULK = 'x'.repeat(20_000);
const SCALARS = ['0', '-0', '12', '1.10', '1e400', '-2.5E-3', '12345678901234567890', 'true', 'false', 'null'];
const STRINGS = ['"\\u00e9\\/"', '"\\ud800"', '"\\\\"', JSON.stringify('"\\'.repeat(1100))];
const DAMAGE = [...'"\\{}[],: \n\r\t\0\v-.e01ué', '', '\\u12', '"k0":1,', '},"id":2,"x":{', '\ufeff'];
const verbatim = { v: node(childFile('verbatim')) };
const say = (result) => toolCall('mcp__v__say', { result: Buffer.from(result).toString('base64') });

function makers(seed) {
  const { below, pick, several, text } = seeded(seed);
  const space = () => pick(['', '', ' ']);
  const object = (depth) => `{${several(3, (_, n) => `${space()}"k${n}"${space()}:${value(depth - 1)}`)}${space()}}`;
  const kinds = [() => pick(SCALARS), () => JSON.stringify(text()), () => JSON.stringify(text()), () => pick(STRINGS)];
  const value = (depth) =>
    space() +
    pick(depth > 0 ? [...kinds, () => object(depth), () => `[${several(3, () => value(depth - 1))}]`] : kinds)();
  const damaged = (json) => {
    const at = below(json.length + 1);
    return json.slice(0, at) + pick(DAMAGE) + json.slice(at + below(2));
  };
  return { below, pick, several, text, object, value, damaged };
}

function isPlain(json) {
  const reader = new PlainJsonReader(Buffer.from(json).toString('latin1'));
  return reader.isDocument(() => reader.isValue());
}

function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

test('what passes as plain is JSON on one line, and ordinary JSON passes', () => {
  const { value, damaged } = makers(1);
  const outcomes = { true: 0, false: 0 };
  for (let round = 0; round < 30_000; round++) {
    const json = value(3);
    assert.ok(isPlain(json), json);
    const changed = round % 2 ? damaged(json) : damaged(damaged(json));
    assert.ok(countValues(changed) <= changed.length);
    outcomes[isPlain(changed)]++;
    if (isPlain(changed)) assert.ok(parsed(changed) !== undefined && !/[\r\n]/.test(changed), changed);
  }
  assert.ok(outcomes.true > 1000 && outcomes.false > 1000);
});

test('JSON that parsers could read differently is not plain, nor is any past the limits', () => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  const wide = (length) => `{${Array.from({ length }, (_, n) => `"k${n}":{"k${n}":0}`)}}`;
  assert.deepEqual([nested(64), wide(128)].map(isPlain), [true, true]);
  for (const json of [
    nested(65),
    nested(1e5),
    wide(129),
    '{"a":1,"b":{"c":1},"a":2}',
    '{"a":1,"\\u0061":2}',
    '[1,\r2]',
  ]) {
    assert.equal(isPlain(json), false, json.slice(0, 40));
  }
});

test('a plain answer is what JSON.parse reads, whether it is written out or used', () => {
  const { pick, text, object, damaged } = makers(2);
  let plainCount = 0;
  for (let round = 0; round < 10_000; round++) {
    const content = `"content":[{"type":"text","text":${JSON.stringify(text())}}]`;
    const result = pick([`${content},"é":1`, `"structuredContent":${object(2)},"isError":true,${content}`]);
    const whole = `{"id":1,"result":{${result}}}${pick(['', '\r\n'])}`;
    assert.ok(plainAnswerIn(Buffer.from(whole)), whole);
    const bytes = Buffer.from(damaged(whole));
    const answer = plainAnswerIn(bytes);
    if (answer === undefined) continue;
    plainCount++;
    const expected = JSON.parse(bytes.toString());
    const lazy = parsedOnUse(answer.result);
    assert.deepEqual(JSON.parse(String(resultAsBytes(lazy, () => '}'))), expected.result);
    assert.equal(JSON.stringify({ ...answer, result: { ...lazy } }), JSON.stringify(expected));
    assert.equal(
      resultAsBytes(lazy, () => '}'),
      undefined,
    );
  }
  assert.ok(plainCount > 500);
});

test('a caller of any revision gets the same from a result, whether or not it was parsed', async (t) => {
  const server = await gateway(t, verbatim);
  const { below, pick, several, text, object, value } = makers(3);
  const ODD_BLOCKS = [
    '{"type":"audio","data":"AA==","mimeType":"audio/wav"}',
    '{"type":"resource_link","uri":"x://a","name":"a"}',
    '{"type":"text","text":1}',
    '{"type":"text","text":"a","type":"audio"}',
    '{"type":"text","text":"a","t\\u0079pe":"new"}',
    '"bare"',
  ];
  const block = () =>
    below(8) === 0
      ? pick(ODD_BLOCKS)
      : pick([`{"text":${JSON.stringify(text())},"type":"text","_meta":${object(2)}}`, '{"type":"image","data":""}']);
  const members = [
    () => `"structuredContent":${below(4) ? object(3) : value(1)}`,
    () => `"isError":${pick(['true', 'false', '1', '""'])}`,
    () => `"_meta":${pick(['{"é":1}', '{"io.modelcontextprotocol/serverInfo":{}}', '[]'])}`,
    () => '"resultType":"complete","ttlMs":1',
    () => `"other":${value(2)}`,
  ];
  for (let round = 0; round < 200; round++) {
    const others = members.filter(() => below(2)).map((make) => make());
    const result = (gap) => `{"content":[${blocks}],${gap}${[`"bulk":"${BULK}"`, ...others]}}`;
    const blocks = several(3, block);
    const revision = pick([...LEGACY, undefined, undefined]);
    const headers = revision ? { 'MCP-Protocol-Version': revision } : {};
    const ask = (json) => post(server.url, revision ? say(json) : modern(say(json)), headers);
    // A carriage return between tokens makes Pinion parse the result.
    const [asBytes, asValue] = await Promise.all([ask(result('')), ask(result('\r'))]);
    assert.deepEqual(asBytes.json.result, asValue.json.result);
    assert.equal(asValue.json.result.bulk, BULK);
  }
});

test('the bulk of a result reaches a caller as it was written, and an error is counted', async (t) => {
  const server = await gateway(t, verbatim);
  const content = `[{"type": "text", "text": "\\u0041é😀${BULK}"}]`;
  assert.ok((await post(server.url, say(`{"content": ${content}}`))).body.includes(content));
  // An error is parsed, since the history keeps its message.
  const { json } = await post(server.url, say(`{"content": ${content}, "isError": true}`));
  assert.deepEqual(json.result, { content: JSON.parse(content), isError: true });
  assert.match(await metricsOf(server), /^pinion_tool_errors_total.*mcp__v__say.* 1$/m);
});

test('a result is whole on stdio, in an event, in a batch and for another tool', async (t) => {
  const server = await gateway(t, verbatim);
  const result = { content: [{ type: 'text', text: `é\u2028\u0085😀\n${BULK}` }] };
  const call = say(JSON.stringify(result));
  const stdio = new StdioCaller([...PINION, '--privileged', `--data-dir=${server.folder}`]);
  t.after(() => stdio.close());
  assert.deepEqual((await stdio.ask(modern(call))).result.content, result.content);
  const events = await post(server.url, call, EVENTS);
  assert.deepEqual(JSON.parse(/^data: ([^\n]*)/m.exec(events.body)[1]).result, result);
  assert.deepEqual((await post(server.url, [call])).json[0].result, result);
  const viaTool = { server_id: 'v', tool_name: 'say', params: call.params.arguments };
  assert.equal((await server.call('bin__execute_mcp', viaTool)).text, result.content[0].text);
});

test('a server cannot forge the reply around its result', async (t) => {
  const server = await gateway(t, verbatim);
  const content = `"content":[{"type":"text","text":"${BULK}"}]`;
  const call = say(`{${content}},"id":"other","error":null`);
  assert.deepEqual((await post(server.url, call)).json, {
    jsonrpc: '2.0',
    id: call.id,
    result: parsed(`{${content}}`),
  });
  for (const result of [`{${content}}}{"id":9,"result":{}`, `{${content},"structuredContent":{"a":NaN}}`]) {
    assert.match((await post(server.url, say(result))).json.result.content[0].text, /not valid JSON/);
  }
  const notUtf8 = Buffer.from(`{"content":[{"type":"text","text":"${BULK}\xe2"}]}`, 'latin1');
  const reply = await fetch(server.url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify(say(notUtf8)),
  });
  assert.ok(Buffer.from(await reply.arrayBuffer()).includes('x\ufffd"'));
});

test("a remote's line ends never reach an event stream", async (t) => {
  const remote = await mockRemote(t, ({ method, message: { id } }, response) => {
    const answer = `{"id":${id},"result":{"content":[\n\n{"type":"text",\r\n"text":"${BULK}"}]}}`;
    return method === 'tools/call' && response.setHeader('Content-Type', 'application/json').end(answer);
  });
  const server = await gateway(t, { a: { url: remote.url } });
  const { body } = await post(server.url, toolCall('mcp__a__echo'), EVENTS);
  assert.equal(JSON.parse(/^data: (.*)$/m.exec(body)[1]).result.content[0].text, BULK);
});
