import { resolve } from 'node:path';
import { FolderStore } from './folder/store.ts';
import { PostgresStore } from './postgres/store.ts';
import type { Store } from './store.ts';

export interface StoreSettings {
  dataDir: string;
  databaseUrl: string;
  databaseKey: string;
}

/** The one place that chooses a store. Nothing is read or made yet. */
export function openStore({ dataDir, databaseUrl, databaseKey }: StoreSettings): Store {
  return databaseUrl ? new PostgresStore(databaseUrl, databaseKey) : new FolderStore(dataDir);
}

/** For a command that needs no `App`. */
export async function openReadyStore(settings: StoreSettings): Promise<Store> {
  const store = openStore(settings);
  await store.ready();
  return store;
}

/** The private key with which Pinion logs in to its database, if the URL names one. */
export function databaseKeyFiles(databaseUrl: string): string[] {
  return [...databaseUrl.matchAll(/[?&]sslkey=([^&]+)/g)].map(([, path = '']) =>
    resolve(process.getBuiltinModule('node:querystring').unescape(path)),
  );
}
