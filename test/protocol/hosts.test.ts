// What Pinion does for a host by its name, and the instructions. `make test-hosts` tries the same in the real hosts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { instructionsFor } from '../../src/protocol/instructions.ts';
import { HttpCaller, StdioCaller } from '../support/callers.ts';
import { folderWith } from '../support/gateway.ts';
import { IO, modern, notification, request, toolCall } from '../support/messages.ts';
import { eventually, PINION, scratch, writeTree } from '../support/processes.ts';
import { relaying, scripted, tool } from '../support/relay.ts';

const GEMINI = 'gemini-cli-mcp-client';

async function greeted(t, caller, name) {
  t.after(() => caller.close());
  const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name, version: '1' } };
  await caller.ask(request('initialize', hello));
  caller.revision = hello.protocolVersion;
  caller.tell(notification('notifications/initialized'));
  return caller;
}

test('only Gemini CLI gets an object beside a text that is JSON but no object', async (t) => {
  const server = await relaying(t, { a: scripted({ tools: [tool('t')] }) });
  const gemini = [
    await greeted(t, new HttpCaller(server.url), GEMINI),
    await greeted(t, new StdioCaller([...PINION, `--data-dir=${server.folder}`]), GEMINI),
  ];
  const other = await greeted(t, new HttpCaller(server.url), 'other');
  const content = (text) => [{ type: 'text', text }];
  const relayed = async (caller, result) => (await caller.ask(toolCall('mcp__a__t', { result }))).result;
  const long = JSON.stringify(Array(50_000).fill(1));
  for (const caller of gemini) {
    for (const text of ['2', ' [1]', '"a"', 'null', 'false', long]) {
      const { result } = await caller.ask(toolCall('echo', { text }));
      assert.deepEqual([result.content, result.structuredContent], [content(text), { text }]);
      for (const more of [{}, { isError: true }, { structuredContent: [1] }]) {
        assert.deepEqual((await relayed(caller, { content: content(text), ...more })).structuredContent, { text });
      }
      assert.deepEqual(await relayed(other, { content: content(text) }), { content: content(text) });
    }
    for (const result of [
      ...['{"a":1}', '2 apples', ''].map((text) => ({ content: content(text) })),
      { content: content('2'), structuredContent: { sum: 2 } },
      { content: [] },
    ]) {
      assert.deepEqual(await relayed(caller, result), result);
    }
  }
});

/** A data folder whose one server has never run, and starts only after `go`. */
function withLateServer() {
  const gate = scratch();
  const { command, args } = scripted({ tools: [tool('t')] });
  const waiting = `until [ -e ${gate}/go ]; do sleep 0.05; done; exec "$@"`;
  const folder = folderWith({ late: { command: 'sh', args: ['-c', waiting, 'sh', command, ...args] } });
  return { caller: new StdioCaller([...PINION, `--data-dir=${folder}`]), go: () => writeTree({ go: '' }, gate) };
}

const LISTS = ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list'];

/** Whether each list is answered before a `ping` that is sent after it. */
async function comeAtOnce(caller, dress = (message) => message) {
  const messages = [...LISTS.map((method) => dress(request(method))), request('ping')];
  for (const message of messages) caller.tell(message);
  const placeOf = ({ id }) => caller.inbox.findIndex((reply) => reply.id === id);
  const ping = messages.pop();
  await eventually(() => placeOf(ping) !== -1);
  return messages.map((message) => placeOf(message) !== -1 && placeOf(message) < placeOf(ping));
}

for (const name of ['claude-code', 'codex-mcp-client']) {
  test(`${name} gets its first lists at once, and a late server's tools as a change`, async (t) => {
    const { caller, go } = withLateServer();
    await greeted(t, caller, name);
    const stateless = (message) => modern(message, { [`${IO}clientInfo`]: { name, version: '1' } });
    assert.deepEqual([...(await comeAtOnce(caller)), ...(await comeAtOnce(caller, stateless))], Array(8).fill(true));
    go();
    await eventually(() => caller.notified('notifications/tools/list_changed').length > 0);
    assert.match(JSON.stringify(await caller.ask(request('tools/list'))), /mcp__late__t/);
  });
}

test("another client's first lists wait for a late server", async (t) => {
  const { caller, go } = withLateServer();
  await greeted(t, caller, 'other');
  assert.deepEqual(await comeAtOnce(caller), Array(4).fill(false));
  go();
});

const instructionsWith = (texts) =>
  instructionsFor({ mayCall: () => true }, { find: () => ({}) }, { instructions: () => [...texts] });

test("Pinion's own instructions come first, and fit in 250 characters", () => {
  const [own, theirs] = instructionsWith(['Theirs.']).split('\n\n');
  assert.match(own, /bin__search_tools.*bin__js_execute.*bin__run_wait/);
  assert.deepEqual([own.length <= 250, theirs], [true, 'Theirs.']);
});

test('servers share 4,000 characters of instructions fairly, and a cut says so', () => {
  const texts = ['a '.repeat(5000), 'Short.', '😀'.repeat(1000), 'b'.repeat(900), `c${'😀'.repeat(1000)}`];
  const all = instructionsWith(texts);
  const [, ...parts] = all.split('\n\n');
  assert.ok(all.length > 3950 && all.length <= 4000 && all.isWellFormed());
  assert.deepEqual([parts[1], parts[3]], [texts[1], texts[3]]);
  for (const part of [parts[0], parts[2], parts[4]]) assert.match(part, /^.{900,950}\n\[The rest is left out\.\]$/);
  const many = instructionsWith(Array(100).fill(texts[0]));
  assert.ok(many.length <= 4000 && many.endsWith('[The instructions of 80 more servers are left out.]'));
});
