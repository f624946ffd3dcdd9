// Gives a call its line in the audit log even if Pinion is killed, though the log has only one line for each call.
//
// While a call runs, that line is a file in a folder that this process has locked. Whoever else gets the lock moves the
// lines to the log: a small shell that waits for it, or if that was killed too, the next Pinion that starts.
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, renameSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../base/log.ts';
import { messageOf } from '../base/shortage.ts';
import type { Call } from '../core/call.ts';
import { makeFolderSync } from '../store/private-folder.ts';

const ENVIRONMENT = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
/** Takes flock's flag, and then the folders. */
const MOVE_LINES = `
flag=$1; shift
for folder; do (
  exec 3< "$folder" && flock "$flag" 3 || exit
  for file in "$folder"/*; do
    if IFS= read -r line < "$file"; then printf '%s\\n' "$line" || exit; fi
  done
  rm -r "$folder"
) done`;

interface Mover {
  shell: ChildProcess;
  ended: Promise<unknown>;
}

function moveLines(when: '--exclusive' | '--nonblock', folders: string[], auditLog: number): Mover {
  const shell = spawn('/bin/sh', ['-c', MOVE_LINES, 'pinion-audit', when, ...folders], {
    detached: true,
    cwd: '/',
    env: ENVIRONMENT,
    stdio: ['ignore', auditLog, 'ignore'],
  });
  return { shell, ended: new Promise((resolve) => shell.on('exit', resolve).on('error', resolve)) };
}

export class RunningCalls {
  readonly #parent: string;
  readonly #files: Map<Call, string> = new Map();
  #own: { folder: string; lock: number } | undefined;
  #mover: Mover | undefined;
  #serial = 0;
  #isFailing = false;

  constructor(dataDir: string) {
    this.#parent = join(dataDir, 'running-calls');
  }

  /** Moves the lines that dead instances have left. */
  async recover(auditLog: number): Promise<void> {
    try {
      const names = existsSync(this.#parent) ? readdirSync(this.#parent).filter((name) => name[0] !== '.') : [];
      const folders = names.map((name) => join(this.#parent, name));
      if (folders.length > 0) await moveLines('--nonblock', folders, auditLog).ended;
    } catch (error) {
      this.#warn(error);
    }
  }

  add(call: Call, line: string, auditLog: number): void {
    try {
      // The data folder may have been replaced.
      if (this.#own && !existsSync(this.#own.folder)) void this.close();
      this.#own ??= this.#makeOwn();
      if (this.#mover === undefined) this.redirect(auditLog);
      const file = `${this.#own.folder}/${String(this.#serial++).padStart(15, '0')}`;
      writeFileSync(file, line, { mode: 0o600 });
      this.#files.set(call, file);
      this.#isFailing = false;
    } catch (error) {
      this.#warn(error);
    }
  }

  has(call: Call): boolean {
    return this.#files.has(call);
  }

  /** For a call whose own line is in the log. */
  remove(call: Call): void {
    try {
      unlinkSync(this.#files.get(call) as string);
    } catch (error) {
      this.#warn(error);
    }
    this.#files.delete(call);
  }

  /** For when the log has been opened again. */
  redirect(auditLog: number): void {
    if (this.#own === undefined) return;
    const { pid, exitCode, signalCode } = this.#mover?.shell ?? {};
    if (pid !== undefined && exitCode === null && signalCode === null) process.kill(-pid, 'SIGKILL');
    this.#mover = moveLines('--exclusive', [this.#own.folder], auditLog);
    this.#mover.shell.unref();
  }

  /** A call that is still running gets its line now. */
  async close(): Promise<void> {
    const mover = this.#mover;
    if (this.#own) closeSync(this.#own.lock);
    this.#own = undefined;
    this.#mover = undefined;
    this.#files.clear();
    mover?.shell.ref();
    await mover?.ended;
  }

  /** The folder is hidden until it is locked. Node cannot call flock(2), but the program's lock stays on our descriptor. */
  #makeOwn(): { folder: string; lock: number } {
    const folder = join(this.#parent, crypto.randomUUID());
    const draft = join(this.#parent, `.${process.pid}`);
    makeFolderSync(draft);
    const lock = openSync(draft, 'r');
    try {
      const stdio = ['ignore', 'ignore', 'ignore', lock] as const;
      const { status } = spawnSync('flock', ['--nonblock', '3'], { env: ENVIRONMENT, stdio: [...stdio] });
      if (status !== 0) throw new Error('The program flock, of util-linux, failed');
      renameSync(draft, folder);
      return { folder, lock };
    } catch (error) {
      closeSync(lock);
      throw error;
    }
  }

  #warn(error: unknown): void {
    if (!this.#isFailing) log('warning', `if Pinion is killed, the audit log may miss calls: ${messageOf(error)}`);
    this.#isFailing = true;
  }
}
