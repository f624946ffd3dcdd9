import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { processState, procFile } from '../src/sandbox/process-tree.ts';
import { WORK } from './setup.ts';

/** Linux reports CPU time in ticks of 10 ms. */
const MICROSECONDS_PER_TICK = 10_000;

/** A Node process under measurement. It gets almost no environment, so that this machine's settings cost nobody anything. */
export class Subject {
  readonly child: ChildProcessWithoutNullStreams;
  readonly startedAt: number = performance.now();
  readonly exited: Promise<unknown>;

  constructor(args: string[], node: string = process.execPath, env: Record<string, string> = {}) {
    this.child = spawn(node, args, { env: { PATH: '/usr/local/bin:/usr/bin:/bin', ...env }, cwd: WORK });
    const abandon = (): void => void this.child.kill('SIGKILL');
    process.setMaxListeners(0).on('exit', abandon);
    this.exited = once(this.child, 'exit').finally(() => process.off('exit', abandon));
  }

  /** The port in the URL that a server prints once it listens. */
  port(): Promise<number> {
    return new Promise((resolve, reject) => {
      let printed = '';
      const read = (part: Buffer): void => {
        printed = (printed + part).slice(-4096);
        const port = /(?:http:\/\/127\.0\.0\.1:|on port )(\d+)/.exec(printed)?.[1];
        if (port) resolve(Number(port));
      };
      for (const stream of [this.child.stdout, this.child.stderr]) stream.on('data', read);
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

  /** Starts `VmHWM` again from what it holds now. */
  forgetPeak(): void {
    writeFileSync(`/proc/${this.child.pid}/clear_refs`, '5');
  }

  get descriptors(): number {
    return readdirSync(`/proc/${this.child.pid}/fd`).length;
  }

  /** Every process below it, with its command line. */
  descendants(): { pid: number; command: string }[] {
    const living = readdirSync('/proc')
      .map(Number)
      .filter((pid) => pid > 0 && processState(pid).alive);
    const parents = new Map(living.map((pid) => [pid, Number(/PPid:\s*(\d+)/.exec(procFile(pid, 'status'))?.[1])]));
    const isBelow = (pid: number | undefined): boolean =>
      pid !== undefined && (parents.get(pid) === this.child.pid || isBelow(parents.get(pid)));
    return living.filter(isBelow).map((pid) => ({ pid, command: procFile(pid, 'cmdline').replaceAll('\0', ' ') }));
  }

  async stop(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
  }
}

export async function using<Value>(args: string[], use: (subject: Subject) => Promise<Value>): Promise<Value> {
  const subject = new Subject(args);
  try {
    return await use(subject);
  } finally {
    await subject.stop();
  }
}
