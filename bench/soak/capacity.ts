import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, overHttp, toolCall } from '../client.ts';
import { load, onLoopback } from '../load.ts';
import { quantile } from '../measure.ts';
import { onHttp } from '../setup.ts';
import { type Subject, using } from '../subject.ts';
import { legacyEcho } from '../workloads.ts';
import { judge, note, type Plan } from './findings.ts';

const ECHO: string = toolCall(1, 'echo', { text: 'a' });
const REQUESTS: Record<string, [count: number, request: string]> = {
  connections: [10_000, `POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${ECHO.length}\r\n\r\n${ECHO}`],
  'idle streams': [1000, 'GET /sse HTTP/1.1\r\nHost: localhost\r\n\r\n'],
};

async function hold(subject: Subject, count: number, request: string, what: string, short: boolean): Promise<void> {
  const port = await subject.port();
  await load(onLoopback(port), legacyEcho, short ? 0.2 : 2);
  const before = subject.megabytes('VmRSS');
  const sockets: Socket[] = [];
  const opener = async (): Promise<void> => {
    while (sockets.length < count) {
      const socket = connect(port, '127.0.0.1');
      sockets.push(socket);
      socket.write(request);
      if (!String(await once(socket, 'data')).startsWith('HTTP/1.1 200')) throw new Error('A connection was refused.');
    }
  };
  await Promise.all(Array.from({ length: 100 }, opener));
  await expect(overHttp(port)('echo', { text: 'served' }), 'served');
  judge(
    subject.descriptors > count,
    `${count} ${what} are open, at ${(((subject.megabytes('VmRSS') - before) * 1024) / count).toFixed(1)} KB each`,
  );
  for (const socket of sockets) socket.resetAndDestroy();
}

async function overload(subject: Subject, engine: string): Promise<void> {
  const call = overHttp(await subject.port());
  const refusals: number[] = [];
  const flooder = async (): Promise<void> => {
    for (let tries = 0; tries < 5; tries++) {
      const began = performance.now();
      const { text } = await call('bin__tcl_execute', { script: 'time {after 60000}', timeout_ms: 3000 });
      if (!/queue of \d+ is full/.test(text)) return;
      refusals.push(performance.now() - began);
    }
  };
  await Promise.all(Array.from({ length: 400 }, flooder));
  await expect(call('bin__tcl_execute', { script: 'time {after 1}; list recovered' }), 'recovered');
  judge(
    refusals.length > 0,
    `${engine}: with 400 long scripts at once, ${refusals.length} refusals took ${quantile(refusals, 0.5)?.toFixed(0)} ms each, and it recovered`,
  );
}

async function fairness(subject: Subject, engine: string): Promise<void> {
  const port = await subject.port();
  const call = overHttp(port);
  await load(onLoopback(port), legacyEcho, 1);
  for (const [kind, script] of Object.entries({
    endless: 'while 1 {}',
    'millisecond-long': 'for {set i 0} {$i < 3000} {incr i} {}',
  })) {
    let busy = true;
    const hog = async (): Promise<void> => {
      while (busy) await call('bin__tcl_execute', { script, timeout_ms: 1000 });
    };
    const hogs = Array.from({ length: 32 }, hog);
    await sleep(1000);
    const p99 = quantile(await load(onLoopback(port), legacyEcho, 5, 1), 0.99);
    busy = false;
    await Promise.all(hogs);
    judge(p99 < 10, `${engine}: beside 32 ${kind} scripts, echo's p99 is ${p99.toFixed(1)} ms`);
  }
}

export async function capacity({ short, engines }: Plan): Promise<void> {
  for (const engine of engines) {
    const args = onHttp(`--http-engine=${engine}`);
    note(`${engine}:`);
    for (const [what, [count, request]] of Object.entries(REQUESTS))
      await using(args, (subject) => hold(subject, short ? count / 20 : count, request, what, short));
    await using([...args, '--tcl-queue=256'], (subject) => overload(subject, engine));
    if (!short) await using(args, (subject) => fairness(subject, engine));
  }
}
