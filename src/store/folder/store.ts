import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { HistoryStore } from '../history.ts';
import type { Logs, Mirror, OnChange, ReadRecord, Store, Table } from '../store.ts';
import { writeFailure } from './failure.ts';
import type { Leases } from './leases.ts';
import { FolderMirror } from './mirror.ts';
import { FolderTable } from './table.ts';

/** The store in a data folder. A collection is a folder in it, which is made by its first write. */
export class FolderStore implements Store {
  readonly spansMachines = false;
  readonly isCutOff = false;
  readonly #dataDir: string;
  #leases: Leases | undefined;
  #history: HistoryStore | undefined;

  constructor(dataDir: string) {
    this.#dataDir = dataDir;
  }

  ready(): undefined {}

  table<Value>(collection: string, read: ReadRecord<Value>): Table<Value> {
    return new FolderTable(this.placeOf(collection), read);
  }

  mirror<Value>(collection: string, read: ReadRecord<Value>, onChange: OnChange = (): void => {}): Mirror<Value> {
    return new FolderMirror(this.placeOf(collection), read, onChange);
  }

  async logs(collection: string): Promise<Logs> {
    const [{ FolderLogs }, { Leases }] = await Promise.all([import('./logs.ts'), import('./leases.ts')]);
    this.#leases ??= new Leases(this.placeOf('leases'));
    return new FolderLogs(this.placeOf(collection), this.#leases);
  }

  async history(): Promise<HistoryStore> {
    const { FolderHistory } = await import('./history.ts');
    this.#history ??= new FolderHistory(this.placeOf('history'));
    return this.#history;
  }

  collectionsIn(parent: string): string[] {
    return existsSync(this.placeOf(parent)) ? readdirSync(this.placeOf(parent)) : [];
  }

  async drop(collection: string): Promise<boolean> {
    const folder = this.placeOf(collection);
    if (!existsSync(folder)) return false;
    const { rm } = process.getBuiltinModule('node:fs/promises');
    // Another instance may be writing in the folder.
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch((error: unknown) => {
      throw writeFailure(error, folder);
    });
    return true;
  }

  placeOf(collection: string): string {
    return join(this.#dataDir, collection);
  }

  async close(): Promise<void> {
    await this.#leases?.close();
  }
}
