import assert from 'node:assert/strict';
import { test } from 'node:test';
import { StdioCaller } from '../support/callers.ts';
import { IO, modern, request, tcl, textOf, toolCall } from '../support/messages.ts';
import { eventually, PINION, runPinion, start } from '../support/processes.ts';

const lines = (...messages) => messages.map((message) => `${JSON.stringify(message)}\n`).join('');

function repliesTo(input, args = []) {
  const { status, stdout, stderr } = runPinion(args, { input });
  assert.deepEqual([status, stderr], [0, '']);
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

test('stdout carries only protocol, whatever a script prints', () => {
  const replies = repliesTo(lines(tcl('puts a; puts stderr b'), tcl('after 1; puts c; puts stderr d')), ['server']);
  assert.deepEqual(replies.map(textOf), ['a\nb\n', 'c\nd\n']);
});

test('a byte-order mark, CRLF, blank lines and no last newline read like clean input', () => {
  const [one, two] = ['one', 'two'].map((text) => JSON.stringify(toolCall('echo', { text })));
  assert.deepEqual(repliesTo(`\ufeff${one}\r\n\r\n \t\n${two}`).map(textOf), ['one', 'two']);
});

test('a line that is too long is refused, and the next one is served', () => {
  const input = lines(toolCall('echo', { text: 'x'.repeat(3 * 2 ** 20) }), toolCall('echo', { text: 'next' }));
  const [refusal, next, ...rest] = repliesTo(input, ['--max-message-mb=1']);
  assert.match(refusal.error.message, /larger than 1 MB/);
  assert.deepEqual([textOf(next), rest], ['next', []]);
});

test('every reply is written before the process ends', () => {
  const texts = Array.from({ length: 3000 }, (_, index) => `${index}😀`.repeat(500));
  const replies = repliesTo(lines(...texts.map((text) => toolCall('echo', { text }))), ['--max-message-mb=1']);
  assert.ok(replies.map(textOf).join() === texts.join());
});

test('EOF ends subscriptions gracefully, and stops what would run on', async () => {
  const caller = new StdioCaller(PINION);
  const listen = modern(request('subscriptions/listen', { notifications: {} }));
  caller.tell(listen);
  caller.tell(tcl('puts started; while 1 {}', { timeout_ms: 600_000 }, { progressToken: 1 }));
  await eventually(() => caller.notified('notifications/progress').some(({ message }) => message));
  caller.server.child.stdin.end();
  assert.deepEqual(await caller.server.exited, [0, null]);
  const [ended, stopped] = caller.inbox.filter(({ result }) => result);
  assert.deepEqual([ended.result.resultType, ended.result._meta[`${IO}subscriptionId`]], ['complete', listen.id]);
  assert.match(textOf(stopped), /^started\nError: The script was cancelled/);
});

test('a closed stdout ends the process quietly', async () => {
  const server = start(PINION);
  server.child.stdout.destroy();
  server.child.stdin.write(lines(request('ping')));
  assert.deepEqual([await server.exited, server.stderr], [[0, null], '']);
});

test('a reply holds nothing else that a reader may take for a line end', () => {
  const text = 'a\u0085b\u2028c\u2029';
  const { stdout } = runPinion([], { input: lines(toolCall('echo', { text })) });
  assert.match(stdout, /^[ -~]+\n$/);
  assert.equal(textOf(JSON.parse(stdout)), text);
});

test("a session's first scripts run in the order in which they were sent", () => {
  const calls = [1, 2, 3, 4].map((n) => tcl(`append all ${n}`, { session: 's' }));
  assert.deepEqual(
    repliesTo(lines(...calls))
      .map(textOf)
      .sort(),
    ['1', '12', '123', '1234'],
  );
});
