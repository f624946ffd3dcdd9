import { join } from 'node:path';
import { removeHome } from '../homes.ts';

export const signInsFolder = (dataDir: string): string => join(dataDir, 'sign-ins');

/** Deletes everybody's tokens for a server. Returns false if there were none. */
export const removeSignIns = (dataDir: string, id: string): Promise<boolean> =>
  removeHome(join(signInsFolder(dataDir), id));
