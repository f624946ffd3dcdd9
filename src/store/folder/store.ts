import { join } from 'node:path';
import { RecordFolder } from '../record-folder.ts';
import type { Logs, Mirror, OnChange, ReadRecord, Store, Table } from '../store.ts';
import type { Leases } from './leases.ts';
import { FolderTable } from './table.ts';

/** The store in a data folder. A collection is a folder in it, which is made by its first write. */
export class FolderStore implements Store {
  readonly #dataDir: string;
  #leases: Leases | undefined;

  constructor(dataDir: string) {
    this.#dataDir = dataDir;
  }

  table<Value>(collection: string, read: ReadRecord<Value>): Table<Value> {
    return new FolderTable(this.placeOf(collection), read);
  }

  mirror<Value>(collection: string, read: ReadRecord<Value>, onChange: OnChange = (): void => {}): Mirror<Value> {
    return new RecordFolder(this.placeOf(collection), read, onChange);
  }

  async logs(collection: string): Promise<Logs> {
    const [{ FolderLogs }, { Leases }] = await Promise.all([import('./logs.ts'), import('./leases.ts')]);
    this.#leases ??= new Leases(this.placeOf('leases'));
    return new FolderLogs(this.placeOf(collection), this.#leases);
  }

  placeOf(collection: string): string {
    return join(this.#dataDir, collection);
  }

  async close(): Promise<void> {
    await this.#leases?.close();
  }
}
