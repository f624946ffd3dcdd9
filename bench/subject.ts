import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';

/** Linux reports CPU time in ticks of 10 ms. */
const MICROSECONDS_PER_TICK = 10_000;

/** A Node process under measurement. It gets no environment, so that this machine's settings cost nobody anything. */
export class Subject {
  readonly child: ChildProcessWithoutNullStreams;
  readonly startedAt: number = performance.now();
  readonly exited: Promise<unknown>;

  constructor(args: string[]) {
    this.child = spawn(process.execPath, args, { env: {} });
    this.exited = once(this.child, 'exit');
  }

  /** The port in the URL that a server prints once it listens. */
  port(): Promise<number> {
    return new Promise((resolve, reject) => {
      let printed = '';
      this.child.stderr.on('data', (part: Buffer) => {
        printed += part;
        const port = /http:\/\/127\.0\.0\.1:(\d+)/.exec(printed)?.[1];
        if (port) resolve(Number(port));
      });
      void this.exited.then(() => reject(new Error(`The server did not start: ${printed}`)));
    });
  }

  /** User and system time, of all threads. */
  cpuMicroseconds(): number {
    const fields = readFileSync(`/proc/${this.child.pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
    return (Number(fields[11]) + Number(fields[12])) * MICROSECONDS_PER_TICK;
  }

  megabytes(field: 'VmRSS' | 'VmHWM'): number {
    return (
      Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${this.child.pid}/status`, 'utf8'))?.[1]) / 1024
    );
  }

  async stop(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
  }
}
