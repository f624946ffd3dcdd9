import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Writable } from 'node:stream';
import { MarkedOutput } from '../../../base/marked-output.ts';
import { builtFile } from '../../../base/product.ts';
import { trustedEnvironment } from '../../../sandbox/environment.ts';
import { ProcessTree, procFile } from '../../../sandbox/process-tree.ts';
import type { Job } from '../../engine/job.ts';
import { formatList } from '../commands/lists.ts';

/** Gets a tclsh's output and messages while it has a job. */
interface Receiver {
  printed(toStderr: boolean, bytes: Buffer): void;
  message(kind: string, words: string[]): void;
  died(how: string): void;
}

/** One tclsh that runs scripts/native-runner.tcl, and whatever that starts. */
export class Tclsh {
  alive = true;
  receiver: Receiver | undefined;
  readonly #child: ChildProcess;
  readonly #processes: ProcessTree = new ProcessTree();
  readonly #trusted: boolean;

  constructor(program: string, { trusted, session }: Job, onExit: () => void) {
    // Begins each line of stdout that is a message from the runner and not the script's output.
    const marker = `\x01${randomUUID()}`;
    const env = trusted ? trustedEnvironment() : { PATH: process.env.PATH, TZ: 'UTC' };
    const child = spawn(program, [builtFile('tcl/native-runner.tcl')], {
      detached: true,
      env: { ...env, ...this.#processes.variables },
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    this.#child = child;
    this.#trusted = trusted;
    const died = (how: string): void => {
      this.alive = false;
      onExit();
      this.receiver?.died(how);
    };
    child.on('error', (error: Error) => died(error.message));
    if (child.pid === undefined) return;
    this.#processes.adopt(child.pid);

    const output = new MarkedOutput(
      marker,
      '\n',
      (bytes) => this.receiver?.printed(false, bytes),
      (line) => this.#onMessageLine(line),
    );
    child.stdout?.on('data', (chunk: Buffer) => output.push(chunk));
    child.stderr?.on('data', (chunk: Buffer) => this.receiver?.printed(true, chunk));
    child.stdio[3]?.on('error', () => {});
    // tclsh's output closes only once the rest of its group has gone too.
    child.on('exit', () => this.kill());
    child.on('close', (code, signal) => died(signal ?? `exit code ${code}`));
    const image = new TextDecoder().decode(session?.image as Uint8Array | undefined);
    this.send([marker, String(trusted), String(session !== undefined), image]);
  }

  get residentBytes(): number {
    const status = procFile(this.#child.pid ?? 0, 'status');
    const kilobytes = /RssAnon:\s*(\d+)/.exec(status)?.[1] ?? 0;
    return 1024 * Number(kilobytes);
  }

  /** Writes a Tcl list to the runner's descriptor 3, after a line with its length in bytes. */
  send(words: string[]): void {
    const list = formatList(words);
    const input = this.#child.stdio?.[3] as Writable | undefined;
    input?.write(`${Buffer.byteLength(list)}\n${list}`);
  }

  kill(): void {
    this.#processes.kill(!this.#trusted);
    this.alive = false;
  }

  #onMessageLine(line: string): void {
    const [kind = '', ...encoded] = line.split(' ');
    const words = encoded.map((word) => Buffer.from(word, 'base64').toString());
    if (kind === 'stderr') this.receiver?.printed(true, Buffer.from(words[0] ?? '', 'base64'));
    else this.receiver?.message(kind, words);
  }
}
