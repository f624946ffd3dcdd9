import { PostgresStore } from '../../src/store/postgres/store.ts';

export const KEY = 'a-key-that-the-database-does-not-hold';

export async function open(url, key = KEY) {
  const store = new PostgresStore(url, key);
  await store.ready();
  return store;
}

/** A store that closes with the test. */
export async function openFor(t, url, key = KEY) {
  const store = await open(url, key);
  t.after(() => store.close());
  return store;
}
