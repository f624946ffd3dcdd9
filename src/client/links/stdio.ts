import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { withTimeout } from '../../base/waiting.ts';
import { asLine, LineSplitter } from '../../protocol/lines.ts';
import { ProcessTree } from '../../sandbox/process-tree.ts';
import type { Link, LinkListener } from '../link.ts';

const INHERITED = /^(HOME|LOGNAME|USER|PATH|SHELL|TERM|LANG|LC_ALL|TZ|TMPDIR)$/;
/** After the end of its input, and again after SIGTERM. */
const GRACE_MS = 700;
const LAST_WORDS_MS = 100;
const MAX_BACKLOG_MESSAGES = 4;

export interface ChildCommand {
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
}

/** A child process that speaks one message a line. */
export class StdioLink implements Link {
  readonly isStreamable: boolean = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #processes: ProcessTree = new ProcessTree();
  readonly #listener: LinkListener;
  readonly #maxBytes: number;
  readonly #gone: Promise<void>;
  #outgoing = '';

  /** `onStderr` gets its stderr, and whatever on its stdout is not a message. */
  constructor(
    { command = '', args = [], env, cwd }: ChildCommand,
    maxBytes: number,
    onStderr: (text: string) => void,
    listener: LinkListener,
  ) {
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const child = spawn(command, args, {
      detached: true,
      cwd: cwd !== undefined && existsSync(cwd) ? cwd : undefined,
      env: { ...Object.fromEntries(inherited), ...env, ...this.#processes.variables },
    });
    this.#child = child;
    this.#listener = listener;
    this.#maxBytes = maxBytes;
    if (child.pid !== undefined) this.#processes.adopt(child.pid);

    const tooLong = (): void =>
      listener.closed(`it sent a message larger than ${maxBytes / 2 ** 20} MB; --max-message-mb raises that`);
    const lines = new LineSplitter(maxBytes, (line) => this.#read(line.toString(), onStderr), tooLong);
    this.#gone = new Promise((resolve) => {
      const end = (reason: string): void => resolve(listener.closed(reason));
      const ended = (code: number | null, signal: string | null): void =>
        end(signal ? `it was killed by ${signal}` : `it exited with code ${code}`);
      child.on('error', ({ code }: NodeJS.ErrnoException) =>
        end(`${command} could not be run (${code}); check the command and the PATH`),
      );
      child.on('close', ended).on('exit', (code, signal) => {
        this.#processes.kill();
        const lastWords = setTimeout(ended, LAST_WORDS_MS, code, signal);
        child.once('close', () => clearTimeout(lastWords));
      });
    });
    child.stdout?.on('data', (chunk: Buffer) => lines.push(chunk));
    child.stderr?.setEncoding('utf8').on('data', onStderr);
    child.stdin?.on('error', () => {});
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Messages from one turn of the event loop go in one write. */
  send(json: string, id: number | undefined): undefined {
    if (this.#child.stdin?.writableLength > MAX_BACKLOG_MESSAGES * this.#maxBytes) {
      if (id !== undefined) this.#listener.failed(id, new Error('it is not reading its input'));
      return;
    }
    if (this.#outgoing === '') setImmediate(() => this.#flush());
    this.#outgoing += asLine(json);
  }

  async close(): Promise<void> {
    const gone = this.#gone.then(() => true);
    const goes = (): Promise<boolean> => withTimeout(gone, GRACE_MS, false);
    this.#flush();
    this.#child.stdin?.end();
    if (!(await goes()) && this.#processes.signal('SIGTERM')) await goes();
    this.#processes.kill();
    await goes();
  }

  #flush(): void {
    if (this.#outgoing !== '') this.#child.stdin?.write(this.#outgoing);
    this.#outgoing = '';
  }

  #read(line: string, onStderr: (text: string) => void): void {
    // Noise without a newline may stand before a message.
    const start = line[0] === '{' ? 0 : line.search(/\[?\{\s*"(jsonrpc|id|result|error|method)"/);
    let message: unknown;
    try {
      message = JSON.parse(line.slice(Math.max(start, 0)));
    } catch {
      onStderr(`${line}\n`);
    }
    this.#listener.received(message, undefined);
  }
}
