// How messages name what is in the database.
import { StoreFailure } from '../store.ts';

export const placeOf = (path: string): string => (path ? `${path} in the database` : 'the database');

export const damageOf = (path: string, error: unknown): StoreFailure =>
  new StoreFailure('damaged', `${placeOf(path)} was not loaded, and is left as it is: ${(error as Error).message}.`);
