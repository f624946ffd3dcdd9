import { closeSync, fdatasync, fstatSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { syncFolder } from '../../base/atomic-write.ts';
import { type HeldLog, StoreFailure } from '../store.ts';
import { writeFailure } from './failure.ts';
import type { Leases } from './leases.ts';
import { type LogState, lineOf, readLog } from './log-file.ts';

const sync: (descriptor: number) => Promise<void> = promisify(fdatasync);

/** A log's open file. */
export class HeldFile implements HeldLog {
  readonly #path: string;
  readonly #descriptor: number;
  readonly #leases: Leases;
  readonly #holder: string;
  #serial: number;
  /** The file's size, unless another process has written to it. */
  #size: number;
  #isClaimSynced = false;
  /** Why nothing more may be appended. */
  #end: StoreFailure | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #released: Promise<void> | undefined;

  constructor(path: string, descriptor: number, leases: Leases, { serial, size }: LogState) {
    this.#path = path;
    this.#descriptor = descriptor;
    this.#leases = leases;
    this.#holder = leases.newHolder();
    this.#serial = serial;
    this.#size = size;
  }

  /** Returns false if another instance wrote first. A claim needs no sync, since a crash of the machine ends every lease. */
  async claim(): Promise<boolean> {
    this.#write([], this.#holder);
    if (await this.#confirm()) return true;
    this.#sayReleased();
    return false;
  }

  append(entries: readonly string[]): Promise<void> {
    if (this.#released) return Promise.reject(this.#lost());
    const appended = this.#queue.then(() => this.#append(entries));
    this.#queue = appended.catch(() => {});
    return appended;
  }

  release(): Promise<void> {
    this.#released ??= this.#queue.then(() => {
      this.#sayReleased();
      closeSync(this.#descriptor);
      this.#leases.forget(this.#path);
    });
    return this.#released;
  }

  async #append(entries: readonly string[]): Promise<void> {
    if (this.#end) throw this.#end;
    const line = this.#write(entries, this.#holder);
    try {
      await (this.#isClaimSynced ? this.#leases.sharedSync.add(this.#path, line) : this.#syncClaim());
      if (await this.#confirm()) return;
      this.#end = this.#lost();
    } catch (error) {
      // The line may or may not be on the disk, so this is never `full`.
      this.#end = new StoreFailure('unavailable', writeFailure(error, dirname(this.#path)).message);
    }
    this.#sayReleased();
    throw this.#end;
  }

  /** Makes the file durable with all its earlier lines, so that only this holder's copies can ever be missing from it. */
  async #syncClaim(): Promise<void> {
    await Promise.all([sync(this.#descriptor), syncFolder(dirname(this.#path))]);
    this.#isClaimSynced = true;
  }

  /** After a failure the serial is still unused, since a torn line does not count. */
  #write(entries: readonly string[], holder: string): string {
    const line = lineOf(entries, this.#serial, holder);
    try {
      const written = writeSync(this.#descriptor, line);
      this.#size += written;
      if (written < Buffer.byteLength(line)) throw Object.assign(new Error(), { code: 'ENOSPC' });
      return line;
    } catch (error) {
      throw writeFailure(error, dirname(this.#path));
    }
  }

  /** Whether the line just written counts, and is still the last that does. */
  async #confirm(): Promise<boolean> {
    const { size, nlink } = fstatSync(this.#descriptor);
    if (nlink === 0) return false;
    if (size !== this.#size) {
      const state = await readLog(this.#descriptor);
      if (state.holder !== this.#holder || state.serial !== this.#serial + 1) return false;
      this.#size = state.size;
    }
    this.#serial++;
    return true;
  }

  /** After a loss this line does not count, but it keeps this instance from looking like the holder. */
  #sayReleased(): void {
    try {
      this.#write([], '');
    } catch {
      // This instance can still take the lease again, and any other can once this one holds none.
    }
  }

  #lost(): StoreFailure {
    return new StoreFailure('lost', `This Pinion no longer holds ${this.#path}.`);
  }
}
