// What goes wrong during the mixed load.
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { signal } from '../../src/sandbox/process-tree.ts';
import { expect, toolCall } from '../client.ts';
import { js, jsSleep, parked, tcl } from './requests.ts';
import type { Scene } from './scene.ts';

/** Workers have a low priority, so on a busy machine the usual time limit can come before that of memory. */
const STARVED = { timeout_ms: 80_000 };

/** A child is revived at once, so that its backoff does not leave the callers waiting for most of the run. */
async function kill({ subject, call, below }: Scene, command: RegExp, server_id?: string): Promise<void> {
  const fitting = subject.descendants().filter((each) => command.test(each.command));
  const victim = fitting[below(fitting.length)];
  if (victim) signal(victim.pid, 'SIGKILL');
  await sleep(400);
  if (server_id) await call('sbin__mcp_connect', { server_id });
}

/** Sends a request that may be short of some bytes, reads nothing, and hangs up. */
function misbehave({ port }: Scene, body: string, missingBytes: number, hangUpMs: number): void {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  socket
    .pause()
    .write(`POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length + missingBytes}\r\n\r\n${body}`);
  setTimeout(() => socket.resetAndDestroy(), hangUpMs);
}

async function overrunInSession({ call }: Scene): Promise<void> {
  const session = 'overrun';
  await expect(call(...js('return globalThis.state = "before"', { session })), 'before');
  await expect(call(...js(`state = "after"; ${jsSleep(1)}; for (;;);`, { session, timeout_ms: 100 })), /time limit/);
  await expect(call(...js('return state', { session, end_session: true })), 'before');
}

export const FAULTS: ((scene: Scene) => unknown)[] = [
  (scene) => kill(scene, /^\S+ \S+child\.cjs $/, 'child'),
  // The child itself, or a process of its sandbox.
  (scene) => kill(scene, /confined-for-/, 'confined'),
  (scene) => kill(scene, /shell-worker/),
  (scene) => kill(scene, /^\S*bash --noprofile/),
  // A worker is a thread, and ends with a script that passes its memory limit.
  ({ call }) => expect(call(...tcl('while 1 {lappend a [string repeat x 1000000]}', STARVED)), /memory limit/),
  ({ call }) =>
    expect(call(...js('for (const held = []; ; ) held.push(new Uint8Array(1e6).fill(1))', STARVED)), /memory limit/),
  ({ call }) => expect(call(...tcl('while 1 {}', { timeout_ms: 100 })), /time limit/),
  overrunInSession,
  (scene) => misbehave(scene, toolCall(1, ...parked(scene.next(), 50)), 0, 10),
  (scene) => misbehave(scene, toolCall(1, 'echo', { text: 'never finished' }), 100, 3000),
  (scene) => misbehave(scene, toolCall(1, ...tcl('string repeat x 4000000')), 0, 3000),
];
