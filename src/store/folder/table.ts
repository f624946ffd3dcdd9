import { existsSync, rmSync, utimes } from 'node:fs';
import { join } from 'node:path';
import { stampOf } from '../file-stamp.ts';
import { FolderWatcher } from '../folder-watcher.ts';
import type { ReadRecord, StoreFailure, Table } from '../store.ts';
import { readJsonFile } from '../text-file.ts';
import { readFailure, writeFailure } from './failure.ts';

const EXTENSION = '.json';
/** A scan lets other work in after this long. */
const TURN_MS = 2;
/** The kernel queues 16,384 events by default, and Node does not say when it has dropped some. */
const MAX_EVENTS = 8192;

export type Files = typeof import('../durable.ts');

const fileText = (json: unknown): string => `${JSON.stringify(json, undefined, 2)}\n`;

/** No name leads out of the folder. */
export const pathIn = (folder: string, file: string): string =>
  join(folder, file.replace(/[/\0]/g, encodeURIComponent));

export const isAbsence = (error: unknown): boolean =>
  ['ENOENT', 'ENAMETOOLONG'].includes((error as NodeJS.ErrnoException).code as string);

export function recordNames(files: string[]): string[] {
  return files.filter((file) => file.endsWith(EXTENSION)).map((file) => file.slice(0, -EXTENSION.length));
}

/** A folder with one JSON file for each record, which any number of processes share. */
export class FolderTable<Value> implements Table<Value> {
  readonly folder: string;
  protected readonly read: ReadRecord<Value>;

  constructor(folder: string, read: ReadRecord<Value>) {
    this.folder = folder;
    this.read = read;
  }

  placeOf(name: string): string {
    return pathIn(this.folder, name + EXTENSION);
  }

  async get(name: string): Promise<Value | undefined> {
    return this.#load(name);
  }

  async isEmpty(): Promise<boolean> {
    for await (const _name of this.#names()) return false;
    return true;
  }

  async *scan(): AsyncIterable<[string, Value | StoreFailure]> {
    let turnEndsAt = 0;
    for await (const name of this.#names()) {
      if (performance.now() > turnEndsAt) {
        await new Promise(setImmediate);
        turnEndsAt = performance.now() + TURN_MS;
      }
      const record = await this.get(name).catch((failure: StoreFailure) => failure);
      if (record !== undefined) yield [name, record];
    }
  }

  create(name: string, json: unknown): Promise<boolean> {
    return this.write(name, (files, path) => files.createFile(path, fileText(json)));
  }

  async replace(name: string, json: unknown): Promise<void> {
    await this.write(name, (files, path) => files.replaceFile(path, fileText(json)));
  }

  async update(name: string, change: (record: Value | undefined) => Value | undefined): Promise<Value | undefined> {
    for (;;) {
      const record = this.#load(name);
      const before = JSON.stringify(record);
      const changed = change(record);
      if (changed === undefined) return undefined;
      const isUnchanged = (): boolean => JSON.stringify(this.#load(name)) === before;
      const swap = (files: Files, path: string): Promise<boolean> =>
        record === undefined
          ? files.createFile(path, fileText(changed))
          : files.swapFile(path, fileText(changed), isUnchanged);
      if (await this.write(name, swap)) return changed;
    }
  }

  remove(name: string): Promise<boolean> {
    return this.write(name, (files, path) => files.removeFile(path));
  }

  async withLock<Outcome>(
    name: string,
    waitMs: number,
    work: (isHeld: () => boolean) => Promise<Outcome>,
  ): Promise<Outcome> {
    const { withFileLock } = await import('../file-lock.ts');
    const lock = pathIn(this.folder, `${name}.lock`);
    return withFileLock(lock, waitMs, async (isHeld) => {
      const outcome = await work(isHeld);
      const isGone = isHeld() && !existsSync(this.placeOf(name));
      if (isGone) for (const path of [this.#usePath(name), lock]) rmSync(path, { force: true });
      return outcome;
    });
  }

  async idleMs(name: string): Promise<number> {
    const { stat, writeFile } = process.getBuiltinModule('node:fs/promises');
    await writeFile(this.#usePath(name), '', { flag: 'a', mode: 0o600 });
    return Date.now() - (await stat(this.#usePath(name))).mtimeMs;
  }

  touch(name: string): void {
    // The file is there only once `idleMs` has been asked.
    utimes(this.#usePath(name), new Date(), new Date(), () => {});
  }

  follow(listener: (names: string[] | undefined) => void): () => void {
    let stamp = stampOf(this.folder);
    const watcher: FolderWatcher = new FolderWatcher(this.folder, {
      changed: (files: string[], events: number): void => {
        const names = recordNames(files);
        if (events === 0 || events >= MAX_EVENTS) listener(undefined);
        else if (names.length > 0) listener(names);
      },
      poll: (): void => {
        if (!watcher.isBlind) return;
        const before = stamp;
        stamp = stampOf(this.folder);
        if (stamp === undefined || stamp !== before) listener(undefined);
      },
    });
    return (): void => watcher.close();
  }

  protected async write<Outcome>(
    name: string,
    write: (files: Files, path: string) => Promise<Outcome>,
  ): Promise<Outcome> {
    try {
      return await write(await import('../durable.ts'), this.placeOf(name));
    } catch (error) {
      throw writeFailure(error, this.folder);
    }
  }

  #usePath(name: string): string {
    return pathIn(this.folder, `${name}.used`);
  }

  #load(name: string): Value | undefined {
    try {
      return this.read(readJsonFile(this.placeOf(name)), name);
    } catch (error) {
      if (!isAbsence(error)) throw readFailure(error, this.placeOf(name));
    }
  }

  async *#names(): AsyncIterable<string> {
    if (!existsSync(this.folder)) return;
    const { opendir } = process.getBuiltinModule('node:fs/promises');
    try {
      for await (const { name } of await opendir(this.folder, { bufferSize: 256 })) yield* recordNames([name]);
    } catch (error) {
      throw readFailure(error, this.folder);
    }
  }
}
