import { type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { shortageOf } from '../../base/shortage.ts';
import { withTimeout } from '../../base/waiting.ts';
import type { Account, Hold } from '../../core/budget.ts';
import { asLine, LineSplitter } from '../../protocol/lines.ts';
import { serverEnvironment } from '../../sandbox/environment.ts';
import { ProcessTree } from '../../sandbox/process-tree.ts';
import { tooLarge } from '../large-messages.ts';
import type { Link, LinkListener } from '../link.ts';
import { deliverIfBulky, failAnswered, idBetween } from '../messages.ts';
import { readPaced } from './paced-reader.ts';

/** After the end of its input, and again after SIGTERM. */
const GRACE_MS = 700;
const LAST_WORDS_MS = 100;
/** Small messages are written together, up to about this length. */
const WRITE_LENGTH = 256 * 1024;
/** Requests are bounded by their callers' memory. Of other messages, this many may wait for the child to read them. */
const MAX_WAITING_NOTIFICATIONS = 10_000;
/** Noise without a newline may stand before a message. */
const MESSAGE_START = /\[?\{\s*"(jsonrpc|id|result|error|method)"/;
const MESSAGE_KEY = /"(result|error|method)"/;

export type Launch = (
  command: string,
  args: string[],
  options: SpawnOptionsWithoutStdio,
) => ChildProcessWithoutNullStreams;

export interface ChildCommand {
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  /** Stands in for `spawn`. */
  launch?: Launch;
}

export interface ChildLimits {
  maxMessageBytes: number;
  /** Holds a message while it arrives, before it is known whose it is. */
  account: Account;
}

/** Returns false for noise. Most noise is told by a search, since a failed parse is slow. */
function deliverLine(bytes: Buffer, listener: LinkListener): boolean {
  if (deliverIfBulky(listener, bytes) !== undefined) return true;
  const line = bytes.toString();
  const start = line[0] === '{' && MESSAGE_KEY.test(line) ? 0 : line.search(MESSAGE_START);
  const message = start === -1 ? undefined : listener.parse(line.slice(start), undefined);
  if (message !== undefined) listener.received(message, undefined);
  else if (start === 0) failAnswered(listener, line);
  return message !== undefined;
}

/** `spawn` would blame the command. */
function checkFolder(cwd: string | undefined): void {
  if (!cwd || statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new Error(`its cwd, ${cwd}, is missing or is not a folder. Create it, or add the server again with another`);
}

/** A child process that speaks one message a line. */
export class StdioLink implements Link {
  readonly isStreamable: boolean = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #processes: ProcessTree = new ProcessTree();
  readonly #listener: LinkListener;
  readonly #gone: Promise<void>;
  /** The messages that the child has no room for yet. A request is under its id, so that it can be taken back. */
  readonly #outgoing: Map<number | object, string> = new Map();
  #waitingNotifications = 0;

  /** `onStderr` gets its stderr, and whatever on its stdout is not a message. */
  constructor(
    { command = '', args = [], env, cwd, launch = spawn }: ChildCommand,
    limits: ChildLimits,
    onStderr: (text: string) => void,
    listener: LinkListener,
  ) {
    checkFolder(cwd);
    // Nothing after the launch may throw, since nobody could then stop the child.
    const hold = limits.account.openHold();
    const child = launch(command, args, {
      detached: true,
      cwd,
      env: { ...serverEnvironment(env), ...this.#processes.variables },
    });
    this.#child = child;
    this.#listener = listener;
    this.#gone = new Promise((resolve) => {
      const end = (reason: string, cause?: Error): void => resolve(listener.closed(reason, cause));
      const ended = (code: number | null, signal: string | null): void =>
        end(signal ? `it was killed by ${signal}` : `it exited with code ${code}`);
      child.on('error', (error: NodeJS.ErrnoException) => {
        end(shortageOf(error) ?? `${command} could not be run (${error.code}); check the command and the PATH`, error);
      });
      child.on('close', ended).on('exit', (code, signal) => {
        this.#processes.kill();
        const lastWords = setTimeout(ended, LAST_WORDS_MS, code, signal);
        child.once('close', () => clearTimeout(lastWords));
      });
    });
    if (child.pid === undefined) return;
    this.#processes.adopt(child.pid);
    this.#readMessages(limits.maxMessageBytes, hold, onStderr);
    const decoder = new StringDecoder();
    readPaced(child.stderr, (chunk) => {
      onStderr(decoder.write(chunk));
      return true;
    });
    child.stdin.on('error', () => {}).on('drain', () => this.#flush());
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Messages from one turn of the event loop go in one write. */
  send(json: string, id: number | undefined): undefined {
    if (id === undefined && ++this.#waitingNotifications > MAX_WAITING_NOTIFICATIONS) {
      this.#listener.closed('it is not reading its input');
      return;
    }
    if (this.#outgoing.size === 0) setImmediate(() => this.#flush());
    this.#outgoing.set(id ?? {}, json);
  }

  abandon(id: number): void {
    this.#outgoing.delete(id);
  }

  async close(): Promise<void> {
    const gone = this.#gone.then(() => true);
    const goes = (): Promise<boolean> => withTimeout(gone, GRACE_MS, false);
    this.#flush();
    this.#outgoing.clear();
    this.#child.stdin?.end();
    if (!(await goes()) && this.#processes.signal('SIGTERM')) await goes();
    this.#processes.kill();
    await goes();
  }

  #flush(): void {
    const { stdin } = this.#child;
    while (this.#outgoing.size > 0 && stdin?.writable && !stdin.writableNeedDrain) {
      const messages: string[] = [];
      let length = 0;
      for (const [key, json] of this.#outgoing) {
        messages.push(json);
        length += json.length;
        this.#outgoing.delete(key);
        if (typeof key === 'object') this.#waitingNotifications--;
        if (length > WRITE_LENGTH) break;
      }
      stdin.write(asLine(messages.join('\n')));
    }
  }

  #readMessages(maxMessageBytes: number, hold: Hold, onStderr: (text: string) => void): void {
    let noise: string[] = [];
    let messages = 0;
    const lines = new LineSplitter(maxMessageBytes, {
      lease: hold,
      onLine: (bytes: Buffer): void => {
        if (deliverLine(bytes, this.#listener)) messages++;
        else noise.push(bytes.toString());
      },
      // An answer that is too large fails its own call, and no other caller's.
      onSkipped: (start: string, end: string): void => {
        const id = idBetween(start, end);
        if (id === undefined) this.#listener.closed(tooLarge(maxMessageBytes).message);
        else this.#listener.failed(id, tooLarge(maxMessageBytes));
      },
    });
    this.#child.stdout.on('close', () => lines.discard());
    readPaced(this.#child.stdout, (chunk) => {
      noise = [];
      messages = 0;
      lines.push(chunk);
      if (noise.length > 0) onStderr(`${noise.join('\n')}\n`);
      return noise.length > messages;
    });
  }
}
