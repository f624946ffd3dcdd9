// Seeded abuse of what Pinion parses itself. Nothing may crash, hang, or be answered as an internal error.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fitsWildcard } from '../../src/base/glob.ts';
import { parsedSize } from '../../src/base/json-limits.ts';
import { didYouMean } from '../../src/base/suggestions.ts';
import { UserError } from '../../src/base/user-error.ts';
import { plainName } from '../../src/core/names.ts';
import { find } from '../../src/files/find.ts';
import { publicNames } from '../../src/gateway/catalog/names.ts';
import { decodeHeader, headersFor } from '../../src/protocol/headers.ts';
import { LineSplitter } from '../../src/protocol/lines.ts';
import { parseTree } from '../../src/scripting/data/json-tree.ts';
import { parseToolFile } from '../../src/scripting/saved/tool-file.ts';
import { jsonToTcl } from '../../src/scripting/tcl/commands/json-values.ts';
import { dictToArguments, toTcl } from '../../src/scripting/tcl/commands/values.ts';
import { childFile, gateway, node } from '../support/gateway.ts';
import { BOTH, EVENTS, open, post, readEvents } from '../support/http.ts';
import { IO, MODERN, modern, request, tcl, toolCall } from '../support/messages.ts';
import { eventually } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { ok, ownServer } from '../support/tcl.ts';

const random = seeded(77);
const { below, pick, several, text } = random;

function anyJson(depth = 3) {
  const scalars = [
    () => null,
    () => below(2) === 0,
    () => below(9) - 4,
    () => below(1e6) / 8,
    text,
    () => pick(['__proto__', 'constructor', '', MODERN]),
  ];
  const containers = [
    () => several(3, () => anyJson(depth - 1)),
    () => Object.fromEntries(several(3, () => [pick([`k${text()}`, 'toString', '__proto__']), anyJson(depth - 1)])),
  ];
  return pick(depth > 0 ? [...scalars, ...containers, ...containers] : scalars)();
}

function mutated(value) {
  if (typeof value !== 'object' || value === null || below(8) === 0) return anyJson();
  const key = pick(Object.keys(value)) ?? 'more';
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: below(8) === 0 ? undefined : mutated(value[key]),
  });
}

test('any message, under any headers, gets a proper answer', async (t) => {
  const server = await gateway(t, { a: node(childFile('conformance'), 'modern') });
  const samples = [
    toolCall('echo', { text: 'a' }, { progressToken: 1, [`${IO}logLevel`]: 'info' }),
    toolCall('bin__exec_tool', { tool_path: 'mcp__a__test_simple_text', params: {} }),
    request('tools/call', { name: 'mcp__a__test_missing_capability', requestState: 's', inputResponses: { a: {} } }),
    request('initialize', { protocolVersion: '2025-06-18', capabilities: { roots: {} } }),
    ...['tools/list', 'resources/list'].map((method) => request(method, { cursor: 'from:1' })),
    ...['resources/read', 'resources/subscribe'].map((method) => request(method, { uri: 'test://static-text' })),
    request('prompts/get', { name: 'mcp__a__test_simple_prompt', arguments: {} }),
    request('completion/complete', {
      ref: { type: 'ref/prompt', name: 'mcp__a__test_simple_prompt' },
      argument: { name: 'a', value: 'b' },
    }),
    request('logging/setLevel', { level: 'info' }),
    { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } },
    { jsonrpc: '2.0', id: 'pinion-1', result: {} },
  ];
  const HEADERS = [
    'MCP-Protocol-Version',
    'Mcp-Method',
    'Mcp-Name',
    'Mcp-Session-Id',
    'Accept',
    'Origin',
    'Authorization',
  ];
  for (let round = 0; round < 2500; round++) {
    const sample = pick([(each) => each, modern])(pick(samples));
    const message = pick([mutated, mutated, (each) => mutated(mutated(each)), (each) => [mutated(each), each]])(sample);
    const json = JSON.stringify(message);
    const body = below(10) === 0 ? json.slice(0, 1 + below(json.length)) : json;
    const usual = sample.params?._meta?.[`${IO}protocolVersion`]
      ? { 'MCP-Protocol-Version': MODERN, ...headersFor(sample.method, sample.params) }
      : {};
    const odd =
      below(4) === 0
        ? {
            [pick(HEADERS)]: pick([
              '',
              '=?base64?!?=',
              '=?base64?/w==?=',
              '9999',
              MODERN,
              'é',
              `2025-06-18_${'x'.repeat(33)}`,
            ]),
          }
        : {};
    const { status, json: answer, body: raw } = await post(server.url, body, { ...BOTH, ...usual, ...odd });
    assert.ok(status < 500 && !raw.includes('Internal error'), `${body} ${JSON.stringify(odd)} gave ${raw}`);
    for (const each of [answer ?? []].flat())
      assert.ok(each.jsonrpc === '2.0' && 'result' in each !== 'error' in each, raw);
  }
  assert.deepEqual(await server.call('echo', { text: 'alive' }), ok('alive'));
});

test('any text comes whole through an event stream, and through a header', async (t) => {
  const server = await ownServer(t);
  for (let round = 0; round < 40; round++) {
    const name = `${text()}\n\ndata: forged\r\n\r\n${text()}`;
    const stream = readEvents(await open(server.url, { body: toolCall('echo', { text: name }), headers: EVENTS }));
    await eventually(() => stream.closed);
    assert.deepEqual(
      stream.events.map(({ data }) => JSON.parse(data).result.content[0].text),
      [name],
    );
    for (const each of [name, text(), '=?base64?YQ==?='])
      assert.equal(decodeHeader(headersFor('tools/call', { name: each })['Mcp-Name']), each);
  }
  const { status } = await post(server.url, JSON.stringify(tcl('list')).replace('"list"', '['.repeat(1e6)));
  assert.equal(status, 413);
});

test('lines are the same wherever chunks end, and one that is too long costs only itself', () => {
  for (let round = 0; round < 1000; round++) {
    const lines = several(6, () => `x${text(12).replaceAll('\n', '')}`);
    const [bytes, got] = [Buffer.from(lines.join(pick(['\n', '\n\n', '\n \r\n']))), []];
    const splitter = new LineSplitter(12, {
      onLine: (line) => got.push(String(line)),
      onTooLong: () => got.push(null),
    });
    for (let at = 0, step = 0; at < bytes.length; at += step) {
      step = 1 + below(9);
      splitter.push(bytes.subarray(at, at + step));
    }
    splitter.endLine();
    assert.deepEqual(
      got,
      lines.map((line) => (Buffer.byteLength(line) > 12 ? null : line)),
    );
  }
});

test('what is in strings is no part of a shape', () => {
  const sizeOf = (value) => parsedSize(JSON.stringify(value));
  assert.equal(sizeOf(Array(1e6 + 1).fill(0)), Infinity);
  const PIECES = ['"', '\\', '[{,', 'x'.repeat(255), 'x'.repeat(300), '\\'.repeat(301)];
  for (let round = 0; round < 500; round++) {
    const strings = ['x'.repeat(4096), ...several(9, () => several(9, () => pick(PIECES)).join(''))];
    assert.equal(sizeOf(strings), 2 * JSON.stringify(strings).length + 72 * strings.length);
  }
});

test('the linear search finds what indexOf does', () => {
  const word = (most) => several(most, () => pick(['a'.repeat(70), 'ab'.repeat(35), 'b'])).join('');
  for (let round = 0; round < 2000; round++) {
    const [haystack, needle, from] = [word(30), word(7), below(99)];
    assert.equal(find(haystack, needle, from), haystack.indexOf(needle, from));
  }
});

test("a child's tools get unique names that hosts accept, in whatever order they come", () => {
  const PIECES = ['a', '_', '__', '.', '/', ':', '😀', 'x'.repeat(40), 'user', 'mcp', '*'];
  const name = () => several(4, () => pick(PIECES)).join('');
  for (let round = 0; round < 1000; round++) {
    const tools = [...new Set(several(8, name))].map((each) => ({ name: each }));
    const config = { id: pick(['a', 'b'.repeat(40)]), prefix: pick([undefined, '', 'p_']) };
    const named = publicNames(config, tools, (each) => each === 'a');
    assert.equal(named.size, tools.length);
    for (const each of named.keys()) assert.match(each, /^(?!a$|user__)[\w-]{1,64}$/);
    assert.deepEqual(
      publicNames(config, tools.toReversed(), (each) => each === 'a'),
      named,
    );

    const [typed, pattern] = [name(), several(4, () => pick(['a', '_', '*'])).join('')];
    assert.equal(fitsWildcard(typed, pattern), new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(typed));
  }
});

test('every way to write a name means that name, and a slip in one is met with it', () => {
  const part = () => Array.from({ length: 4 + below(4) }, () => pick([...'abcdefghijkl'])).join('');
  const slashes = () => '/'.repeat(1 + below(3));
  for (let round = 0; round < 1000; round++) {
    const [user, group, name] = [part(), part(), part()];
    const saved = `user__${user}__${group}__${name}`;
    const path = (...parts) => parts.map((each) => slashes() + each).join('');
    for (const [written, meant] of [
      [path(user, group, name), saved],
      [`${path('users', user, group, name)}:1.0`, `${saved}__v1_0`],
      [path('bin', name), `bin__${name}`],
      [path('mcp', group, name), `mcp__${group}__${name}`],
      [`user__xmcp__${group}__${name}`, `mcp__${group}__${name}`],
    ]) {
      assert.deepEqual([plainName(written), plainName(meant)], [meant, meant]);
    }
    const at = below(name.length);
    const slip = `user__${user}__${group}__${name.slice(0, at)}z${name.slice(at + 1)}`;
    assert.equal(didYouMean(slip, ['echo', `bin__${part()}`, saved]), ` Did you mean ${saved}?`);
  }
});

test('any .tcl header is read, or refused with its line', () => {
  const PIECES = ['# ', '@param', '@version', '@description', ' ', ':', 'n', 'required', '\n', '\r\n', '\ufeff', '#!'];
  for (let round = 0; round < 3000; round++) {
    try {
      const { definition, version } = parseToolFile(several(15, () => pick(PIECES)).join(''));
      assert.ok(version !== '' && definition.parameters.every(({ name }) => name !== ''));
    } catch (error) {
      assert.ok(error instanceof UserError && /^Line \d+/.test(error.message), error);
    }
  }
});

test('JSON goes to Tcl and back unchanged', () => {
  const schemaOf = (value) => {
    if (Array.isArray(value)) return { type: 'array', prefixItems: value.map(schemaOf) };
    if (value === null || typeof value !== 'object') return { type: value === null ? 'null' : typeof value };
    return {
      type: 'object',
      properties: Object.fromEntries(Object.entries(value).map(([key, each]) => [key, schemaOf(each)])),
    };
  };
  for (let round = 0; round < 2000; round++) {
    const value = { root: anyJson(4) };
    assert.deepEqual(dictToArguments(toTcl(value), schemaOf(value)), value);
    assert.equal(jsonToTcl(parseTree(JSON.stringify(value, undefined, below(3))).text), toTcl(value));
  }
});
