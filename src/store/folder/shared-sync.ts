// One sync for the appends to many logs. A line goes to its log unsynced, and a copy to this instance's write-ahead
// file, which is synced. Only a crash of the machine loses a log's lines, and the next start then puts them back.
// The file is written over and over in place, which also spares the file system a commit for each sync.
import { closeSync, constants, fchownSync, openSync, rmSync, write, writeSync } from 'node:fs';
import { open, readFile } from 'node:fs/promises';
import { dirname, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { syncFolder } from '../../base/atomic-write.ts';
import { inheritOwner, PRIVATE_FILE } from '../durable.ts';
import { missingLines, readLog } from './log-file.ts';
import { isAbsence } from './table.ts';

const MAX_BYTES = 2 ** 19;
const MAX_UNSYNCED_LOGS = 256;
/** On a disk as quick as this, waking a thread and being woken by it would take longer than the sync. */
const QUICK_MS = 0.5;
const SYNCS_AT_ONCE = 16;
/** Stands before each copy, and after the last. No line has it. */
const SEPARATOR = '\r';

const writeAt: (
  fd: number,
  bytes: Buffer,
  offset: number,
  length: number,
  at: number,
) => Promise<{ bytesWritten: number }> = promisify(write);

/** Adds the copies that the log lacks, and syncs it. A log that has been removed needs neither. */
async function complete(path: string, copies: string[] = []): Promise<void> {
  const file = await open(path, constants.O_RDWR | constants.O_APPEND).catch((error: unknown) => {
    if (!isAbsence(error)) throw error;
  });
  if (!file) return;
  try {
    // Damage is reported to whoever takes the log.
    const state =
      copies.length > 0 && (await readLog(file.fd).catch((error) => (error.code ? Promise.reject(error) : undefined)));
    for (const line of state ? missingLines(state, copies) : []) await file.appendFile(line);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** Puts back what a dead instance's write-ahead file holds, and deletes it. Any number may do this at once. */
export async function recover(path: string): Promise<void> {
  const text = await readFile(path, 'utf8').catch((error: unknown) => (isAbsence(error) ? '' : Promise.reject(error)));
  const byLog = new Map<string, string[]>();
  for (const copy of text.split(SEPARATOR)) {
    const [, name, line] = /^(\.\.\/[^\n\0]+\.log)(\n.*)/s.exec(copy) ?? [];
    if (name && line) (byLog.get(name) ?? byLog.set(name, []).get(name))?.push(line);
  }
  for (const [name, lines] of byLog) await complete(resolve(dirname(path), name), lines);
  rmSync(path, { force: true });
}

export class SharedSync {
  readonly #path: string;
  /** The logs that have lines since the last checkpoint, each with the name that its copies go by. */
  #unsynced: Map<string, string> = new Map();
  #descriptor: number | undefined;
  #offset = 0;
  #lastWriteMs = Infinity;
  /** The copies for the next write. */
  #batch: string[] = [];
  #next: Promise<void> | undefined;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(path: string) {
    this.#path = path;
  }

  /** Resolves once a line that has just been written to this log is durable. */
  add(log: string, line: string): Promise<void> {
    const name = this.#unsynced.get(log) ?? relative(dirname(this.#path), log);
    this.#unsynced.set(log, name);
    this.#batch.push(SEPARATOR + name + line);
    if (this.#next === undefined) {
      // The answers that came together lead to their appends within one turn of the event loop.
      this.#next = this.#latest.then(() => new Promise(setImmediate)).then(() => this.#flush());
      this.#latest = this.#next.catch(() => {});
    }
    return this.#next;
  }

  /** If the logs cannot be synced, the file stays for the next start. */
  async close(): Promise<void> {
    await this.#latest;
    if (this.#descriptor === undefined) return;
    closeSync(this.#descriptor);
    await this.#checkpoint().then(
      () => rmSync(this.#path, { force: true }),
      () => {},
    );
  }

  async #flush(): Promise<void> {
    const batch = this.#batch;
    this.#batch = [];
    this.#next = undefined;
    const fits =
      batch.reduce((sum, copy) => sum + copy.length, this.#offset) < MAX_BYTES &&
      this.#unsynced.size <= MAX_UNSYNCED_LOGS;
    // On a full disk the lines are in their logs already, and need no more room.
    if (!fits || !(await this.#write(Buffer.from(batch.join('') + SEPARATOR), batch.length === 1).catch(() => false)))
      await this.#checkpoint();
  }

  async #write(bytes: Buffer, isAlone: boolean): Promise<boolean> {
    this.#descriptor ??= await this.#create();
    const began = performance.now();
    const what = [this.#descriptor, bytes, 0, bytes.length, this.#offset] as const;
    const bytesWritten =
      isAlone && this.#lastWriteMs < QUICK_MS ? writeSync(...what) : (await writeAt(...what)).bytesWritten;
    this.#lastWriteMs = performance.now() - began;
    this.#offset += bytesWritten;
    return bytesWritten === bytes.length;
  }

  async #create(): Promise<number> {
    const descriptor = openSync(this.#path, constants.O_WRONLY | constants.O_CREAT | constants.O_DSYNC, PRIVATE_FILE);
    try {
      await inheritOwner(dirname(this.#path), (uid, gid) => fchownSync(descriptor, uid, gid));
      await syncFolder(dirname(this.#path));
      return descriptor;
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
  }

  /** Syncs the logs themselves, after which no copy is needed. */
  async #checkpoint(): Promise<void> {
    const unsynced = this.#unsynced;
    const logs = [...unsynced.keys()];
    this.#unsynced = new Map();
    try {
      while (logs.length > 0) await Promise.all(logs.splice(0, SYNCS_AT_ONCE).map((log) => complete(log)));
      this.#offset = 0;
    } catch (error) {
      this.#unsynced = new Map([...unsynced, ...this.#unsynced]);
      throw error;
    }
  }
}
