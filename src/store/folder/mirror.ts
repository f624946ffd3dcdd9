import { readdirSync, renameSync, statSync } from 'node:fs';
import { log } from '../../base/log.ts';
import { shortageOf } from '../../base/shortage.ts';
import { type FileStamp, needsPolling, stampOf } from '../file-stamp.ts';
import { FolderWatcher } from '../folder-watcher.ts';
import type { Mirror, OnChange, ReadRecord } from '../store.ts';
import { readJsonFile } from '../text-file.ts';
import { readFailure } from './failure.ts';
import { type Files, FolderTable, isAbsence, recordNames } from './table.ts';

/** Each poll checks this many files, in rotation, so that a large folder never holds up the main thread. */
const FILES_PER_POLL = 500;
/** Files whose changes the kernel reports are checked too, slowly, since it says nothing of a link made to one later. */
const REPORTED_FILES_PER_POLL = 16;

/** A folder's records in memory, read on first use. */
export class FolderMirror<Value> extends FolderTable<Value> implements Mirror<Value> {
  readonly records: Map<string, Value> = new Map();
  /** Why each damaged file was not loaded. A damaged file is never written to. */
  readonly damaged: Map<string, string> = new Map();
  /** Set while some files cannot be read because the system is short of descriptors or memory. */
  shortage: Error | undefined;
  readonly #onChange: OnChange;
  /** The stamp that each file had when it was read. */
  readonly #stamps: Map<string, FileStamp> = new Map();
  /** The files that the next `refresh` reads. */
  readonly #stale: Set<string> = new Set();
  /** The files that may change with no event. */
  readonly #unreported: Set<string> = new Set();
  #unpolled: string[] = [];
  #unreportedUnpolled: string[] = [];
  #folderStamp: FileStamp;
  #isListed = false;
  #isUnreadable = false;
  #watcher: FolderWatcher | undefined;

  constructor(folder: string, read: ReadRecord<Value>, onChange: OnChange) {
    super(folder, read);
    this.#onChange = onChange;
  }

  /** Reads what has changed, at the cost of one stat when no file has come or gone. */
  refresh(name?: string): void {
    const isFirstRead = !this.#isListed && this.#stale.size === 0;
    if (name === undefined) this.#markFolder();
    else this.#markChanged([name]);
    if (this.#stale.size === 0) return;
    const changed = [...this.#stale].filter((name) => this.#load(name));
    this.#stale.clear();
    if (changed.length > 0) this.#onChange(changed, isFirstRead);
  }

  /** Checks every file, and so finds even a change that was made a moment ago. */
  rescan(name?: string): void {
    if (name === undefined) this.#markChanged(this.#stamps.keys());
    this.refresh(name);
  }

  moveOut(name: string, path: string): void {
    renameSync(this.placeOf(name), path);
    this.refresh(name);
  }

  /** Reads only the records whose names begin with the prefix, if none has been read. One call needs few of many. */
  peek(prefix: string): void {
    if (this.#isListed || this.#stamps.size > 0) return;
    try {
      const names = recordNames(readdirSync(this.folder).filter((file) => file.startsWith(prefix)));
      const loaded = names.filter((name) => this.#load(name));
      this.#onChange(loaded, true);
    } catch {
      // A full read reports why the folder cannot be listed.
    }
  }

  /** Follows other programs' changes, until `close`. */
  watch(): void {
    this.#watcher ??= new FolderWatcher(this.folder, {
      changed: (files: string[]): void => {
        this.#isListed = true;
        for (const name of recordNames(files)) this.#stale.add(name);
        this.refresh();
      },
      poll: (): void => this.#poll(),
    });
  }

  close(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
  }

  protected override async write<Outcome>(
    name: string,
    write: (files: Files, path: string) => Promise<Outcome>,
  ): Promise<Outcome> {
    try {
      return await super.write(name, write);
    } finally {
      this.#stale.add(name);
      this.refresh(name);
    }
  }

  /** Finds what the kernel does not report, such as an edit through a link or from another machine. */
  #poll(): void {
    if (!this.#isListed && this.#stamps.size === 0) return;
    const isReported = this.#watcher?.seesEveryWrite;
    if (this.#unpolled.length === 0) this.#unpolled = [...this.#stamps.keys()];
    this.#markChanged(this.#unpolled.splice(-(isReported ? REPORTED_FILES_PER_POLL : FILES_PER_POLL)));
    if (this.#unreportedUnpolled.length === 0 && isReported) this.#unreportedUnpolled = [...this.#unreported];
    this.#markChanged(this.#unreportedUnpolled.splice(-FILES_PER_POLL));
    this.refresh();
  }

  #markFolder(): void {
    const stamp = stampOf(this.folder);
    if (this.shortage) this.#markChanged(this.damaged.keys());
    this.shortage = undefined;
    if (stamp !== undefined && stamp === this.#folderStamp) return;
    this.#folderStamp = this.#list() ? stamp : undefined;
    if (!this.#watcher?.isNotified()) this.#markChanged(this.#stamps.keys());
  }

  #markChanged(names: Iterable<string>): void {
    for (const name of names) {
      const known = this.#stamps.get(name);
      if (known === undefined || known !== stampOf(this.placeOf(name))) this.#stale.add(name);
    }
  }

  /** Marks the files that have come or gone. Returns false if the folder cannot be listed. */
  #list(): boolean {
    this.#isListed = true;
    try {
      const exists = statSync(this.folder, { throwIfNoEntry: false }) !== undefined;
      const present = new Set(exists ? recordNames(readdirSync(this.folder)) : []);
      for (const name of present) if (!this.#stamps.has(name)) this.#stale.add(name);
      for (const name of this.#stamps.keys()) if (!present.has(name)) this.#stale.add(name);
      this.#isUnreadable = false;
    } catch (error) {
      if (shortageOf(error)) this.shortage = error as Error;
      if (!this.#isUnreadable) log('warning', `cannot read ${this.folder}: ${(error as Error).message}`);
      this.#isUnreadable = true;
    }
    return !this.#isUnreadable;
  }

  /** Returns whether the record changed. */
  #load(name: string): boolean {
    const path = this.placeOf(name);
    this.#setStamp(name, stampOf(path));
    try {
      const record = this.read(readJsonFile(path), name);
      const before = this.records.get(name);
      this.damaged.delete(name);
      if (before !== undefined && JSON.stringify(before) === JSON.stringify(record)) return false;
      this.records.set(name, record);
      return true;
    } catch (error) {
      this.#noteFailure(name, error as NodeJS.ErrnoException);
      return this.records.delete(name);
    }
  }

  #setStamp(name: string, stamp: FileStamp): void {
    this.#stamps.set(name, stamp);
    if (needsPolling(stamp)) this.#unreported.add(name);
    else this.#unreported.delete(name);
  }

  #noteFailure(name: string, error: NodeJS.ErrnoException): void {
    const { code } = error;
    if (shortageOf(error)) this.shortage = error;
    if (isAbsence(error)) {
      this.#stamps.delete(name);
      this.#unreported.delete(name);
      this.damaged.delete(name);
      return;
    }
    // A system error may pass without the file's changing, so that file is tried again.
    if (code !== undefined) this.#setStamp(name, undefined);
    const problem = readFailure(error, this.placeOf(name)).message;
    if (this.damaged.get(name) !== problem) log('warning', problem);
    this.damaged.set(name, problem);
  }
}
