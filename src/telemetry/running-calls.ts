// Keeps a line for each running call, which counts only if Pinion is killed before the call has ended.
//
// Each line is a file in a folder that this process has locked. So whoever else gets the lock knows that it is dead.
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { log } from '../base/log.ts';
import { messageOf } from '../base/shortage.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Call } from '../core/call.ts';
import { makeFolderSync } from '../store/private-folder.ts';

const ENVIRONMENT = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
const PRINT_ONCE_DEAD = `
exec 3< "$1" && flock 3 || exit
for file in "$1"/*; do
  if IFS= read -r line < "$file"; then printf '%s\\n' "$line" || exit; fi
done
rm -r "$1"`;

/** Gives the descriptor that holds the lock. Node cannot call flock(2), but the program's lock outlasts the program. */
function tryLock(folder: string): number | undefined {
  const descriptor = fs.openSync(folder, 'r');
  const stdio = ['ignore', 'ignore', 'ignore', descriptor] as const;
  const { status, error } = spawnSync('flock', ['--nonblock', '3'], { env: ENVIRONMENT, stdio: [...stdio] });
  if (status === 0) return descriptor;
  fs.closeSync(descriptor);
  if (error) throw new Error(`The program flock, of util-linux, did not run: ${error.message}`);
}

async function takeIfDead(folder: string, take: (lines: string[]) => MaybePromise<void>): Promise<void> {
  const lock = tryLock(folder);
  if (lock === undefined) return;
  try {
    const texts = fs.readdirSync(folder).map((name) => fs.readFileSync(join(folder, name), 'utf8'));
    // A file with no whole line was being written, so its call had not begun.
    await take(texts.filter((text) => text.endsWith('\n')));
    fs.rmSync(folder, { recursive: true });
  } finally {
    fs.closeSync(lock);
  }
}

export class RunningCalls {
  readonly #parent: string;
  readonly #files: Map<Call, string> = new Map();
  #own: { folder: string; lock: number } | undefined;
  #output: number | undefined;
  #watcher: { shell: ChildProcess; ended: Promise<unknown> } | undefined;
  #serial = 0;
  #isFailing = false;

  constructor(parent: string) {
    this.#parent = parent;
  }

  /** Hands over the lines that dead instances have left. They stay if `take` fails. */
  async recover(take: (lines: string[]) => MaybePromise<void>): Promise<void> {
    await this.#warning(async () => {
      for (const name of fs.readdirSync(this.#parent).filter((each) => !each.startsWith('.'))) {
        await this.#warning(() => takeIfDead(join(this.#parent, name), take));
      }
    });
  }

  /** Has a small shell wait for this process to die, and then write the lines to the descriptor at once. */
  printTo(output: number | undefined): void {
    const { pid, exitCode, signalCode } = this.#watcher?.shell ?? {};
    if (pid !== undefined && exitCode === null && signalCode === null) process.kill(-pid, 'SIGKILL');
    this.#output = output;
    this.#watcher = undefined;
    if (this.#own === undefined || output === undefined) return;
    const shell = spawn('/bin/sh', ['-c', PRINT_ONCE_DEAD, 'pinion-audit', this.#own.folder], {
      detached: true,
      cwd: '/',
      env: ENVIRONMENT,
      stdio: ['ignore', output, 'ignore'],
    });
    shell.unref();
    this.#watcher = { shell, ended: new Promise((resolve) => shell.on('exit', resolve).on('error', resolve)) };
  }

  add(call: Call, line: string): void {
    try {
      // The data folder may have been replaced.
      if (this.#own && !fs.existsSync(this.#own.folder)) void this.close();
      const file = `${this.#own?.folder ?? this.#open()}/${String(this.#serial++).padStart(15, '0')}`;
      fs.writeFileSync(file, line, { mode: 0o600 });
      this.#files.set(call, file);
      this.#isFailing = false;
    } catch (error) {
      this.#warn(error);
    }
  }

  has(call: Call): boolean {
    return this.#files.has(call);
  }

  remove(call: Call): void {
    const file = this.#files.get(call);
    this.#files.delete(call);
    try {
      if (file) fs.unlinkSync(file);
    } catch (error) {
      this.#warn(error);
    }
  }

  /** A call that is still running counts as if Pinion had died. */
  async close(): Promise<void> {
    const [own, watcher] = [this.#own, this.#watcher];
    if (own === undefined) return;
    if (this.#files.size === 0) void this.#warning(async () => fs.rmdirSync(own.folder));
    fs.closeSync(own.lock);
    this.#own = undefined;
    this.#watcher = undefined;
    this.#files.clear();
    watcher?.shell.ref();
    await watcher?.ended;
  }

  /** The folder is hidden until it is locked. */
  #open(): string {
    const name = crypto.randomUUID();
    const [draft, folder] = [join(this.#parent, `.${name}`), join(this.#parent, name)];
    makeFolderSync(draft);
    try {
      const lock = tryLock(draft);
      if (lock === undefined) throw new Error(`${draft} cannot be locked`);
      this.#own = { folder, lock };
      fs.renameSync(draft, folder);
    } finally {
      fs.rmSync(draft, { recursive: true, force: true });
    }
    this.printTo(this.#output);
    return folder;
  }

  #warning(work: () => Promise<void>): Promise<void> {
    return work().catch((error: unknown) => this.#warn(error));
  }

  /** What is gone has been taken by another instance, or deleted with the data folder. */
  #warn(error: unknown): void {
    if (this.#isFailing || (error as NodeJS.ErrnoException).code === 'ENOENT') return;
    log('warning', `a call that is running when Pinion is killed may leave no record: ${messageOf(error)}`);
    this.#isFailing = true;
  }
}
