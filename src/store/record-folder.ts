import { type FSWatcher, mkdirSync, readdirSync, statSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { log } from '../log.ts';
import { UserError } from '../user-error.ts';
import { readJsonFile } from './text-file.ts';

const EXTENSION = '.json';
/** Changes that come together are read together, and a file that is being edited in place has time to be whole. */
const SETTLE_MS = 10;
const SAME_TICK_MS = 20;
const WRITE_FAILURES: Record<string, string> = {
  ENOSPC: 'the disk is full. Free some space',
  EDQUOT: 'the disk quota is used up. Free some space',
  EROFS: 'it is read-only. Choose another with --data-dir',
  EACCES: 'this user may not write there. Mend its permissions, or choose another with --data-dir',
};

/** Names whose records were added, changed or removed. `first` is true of the first reading, if nobody missed it. */
export type OnChange = (names: string[], first: boolean) => void;

/** Throws, to say why a file is not a record. */
export type ReadRecord<Value> = (json: unknown, name: string) => Value;

function recordNames(files: string[]): string[] {
  return files.filter((file) => file.endsWith(EXTENSION)).map((file) => file.slice(0, -EXTENSION.length));
}

/** A folder with one JSON file for each record, which any number of processes share. It is read on first use. */
export class RecordFolder<Value> {
  readonly records: Map<string, Value> = new Map();
  /** Why each of the other files was not loaded. They are never written to. */
  readonly damaged: Map<string, string> = new Map();
  readonly #folder: string;
  readonly #read: ReadRecord<Value>;
  readonly #onChange: OnChange;
  readonly #stale: Set<string> = new Set();
  /** The folder's identity and time when it was last listed. */
  #stamp: string | undefined;
  #watcher: FSWatcher | undefined;
  #listedAt = 0;
  #wantsWatcher = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(folder: string, read: ReadRecord<Value>, onChange: OnChange) {
    this.#folder = folder;
    this.#read = read;
    this.#onChange = onChange;
  }

  pathOf(name: string): string {
    return join(this.#folder, name + EXTENSION);
  }

  /** Costs one stat when nothing has changed. */
  catchUp(): void {
    const first = this.#stamp === undefined && this.#stale.size === 0;
    try {
      const found = statSync(this.#folder, { throwIfNoEntry: false });
      const stamp = `${found?.ino} ${found?.mtimeMs}`;
      // A file's time is coarse, so a second change may come within the same tick.
      const isFresh = found !== undefined && Math.abs(this.#listedAt - found.mtimeMs) < SAME_TICK_MS;
      if (stamp !== this.#stamp || isFresh) this.#list(found ? readdirSync(this.#folder) : []);
      this.#stamp = stamp;
      if (found && this.#wantsWatcher && !this.#watcher) this.watch();
    } catch (error) {
      if (this.#stamp !== '') log('warning', `cannot read ${this.#folder}: ${(error as Error).message}`);
      this.#stamp = '';
    }
    if (this.#stale.size === 0) return;
    const changed = [...this.#stale].filter((name) => this.#load(name));
    this.#stale.clear();
    if (changed.length > 0) this.#onChange(changed, first);
  }

  /** Reads only the records with such names, if nothing has been read yet. One call then needs few of many files. */
  peek(prefix: string): void {
    if (this.#stamp !== undefined || this.records.size > 0) return;
    try {
      const names = recordNames(readdirSync(this.#folder).filter((file) => file.startsWith(prefix)));
      this.#onChange(
        names.filter((name) => this.#load(name)),
        true,
      );
    } catch {
      // Catching up finds the reason.
    }
  }

  /** Reads every file again. */
  reload(): void {
    for (const name of [...this.records.keys(), ...this.damaged.keys()]) this.#stale.add(name);
    this.#stamp = '';
    this.catchUp();
  }

  /** From now on, hears of other processes' changes as they happen. */
  watch(): void {
    this.#wantsWatcher = true;
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      this.#watcher = watch(this.#folder, { persistent: false }, (_event, file) => this.#heard(file ?? ''));
      this.#watcher.on('error', () => this.#heard(basename(this.#folder)));
    } catch {
      // Without a watcher, changes are still found whenever someone looks.
    }
  }

  /** False, if the name is taken. */
  async create(name: string, json: unknown): Promise<boolean> {
    return this.#write(name, 'EEXIST', (files, path) =>
      files.createFile(path, `${JSON.stringify(json, undefined, 2)}\n`),
    );
  }

  async replace(name: string, json: unknown): Promise<void> {
    await this.#write(name, '', (files, path) => files.replaceFile(path, `${JSON.stringify(json, undefined, 2)}\n`));
  }

  /** False, if there was none. */
  async remove(name: string): Promise<boolean> {
    return this.#write(name, 'ENOENT', (files, path) => files.removeFile(path));
  }

  async #write(
    name: string,
    expected: string,
    act: (files: typeof import('./durable.ts'), path: string) => Promise<void>,
  ): Promise<boolean> {
    try {
      await act(await import('./durable.ts'), this.pathOf(name));
      return true;
    } catch (error) {
      const { code = '', syscall, message } = error as NodeJS.ErrnoException;
      if (code === expected && syscall?.endsWith('link')) return false;
      throw new UserError(
        `Cannot write in ${this.#folder}: ${WRITE_FAILURES[code] ?? message}${code && ` (${code})`}.`,
      );
    } finally {
      this.#stale.add(name);
      this.catchUp();
    }
  }

  #heard(file: string): void {
    if (file.endsWith(EXTENSION)) this.#stale.add(file.slice(0, -EXTENSION.length));
    else if (file === basename(this.#folder)) {
      // The folder itself was moved or removed, perhaps to be restored from a backup.
      this.#watcher?.close();
      this.#watcher = undefined;
    } else return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.catchUp();
    }, SETTLE_MS).unref();
  }

  #list(files: string[]): void {
    this.#listedAt = Date.now();
    const present = new Set(recordNames(files));
    for (const name of present) if (!this.records.has(name)) this.#stale.add(name);
    for (const known of [this.records, this.damaged]) {
      for (const name of known.keys()) if (!present.has(name)) this.#stale.add(name);
    }
  }

  /** Says whether the record changed. */
  #load(name: string): boolean {
    const path = this.pathOf(name);
    try {
      const record = this.#read(readJsonFile(path), name);
      const before = this.records.get(name);
      this.damaged.delete(name);
      if (before !== undefined && JSON.stringify(before) === JSON.stringify(record)) return false;
      this.records.set(name, record);
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') this.damaged.delete(name);
      else this.#report(name, `${path} was not loaded, and is left as it is: ${(error as Error).message}.`);
      return this.records.delete(name);
    }
  }

  #report(name: string, problem: string): void {
    if (this.damaged.get(name) !== problem) log('warning', `${problem}`);
    this.damaged.set(name, problem);
  }
}
