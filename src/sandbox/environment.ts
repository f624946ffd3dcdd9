import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';

/** Pinion's own environment, without its settings and its token. */
export function inheritedEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) => !name.startsWith('PINION_'));
  return Object.fromEntries(kept) as Record<string, string>;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The full path of a program, as a shell would find it. */
export function findProgram(name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : (process.env.PATH ?? '/usr/local/bin:/usr/bin:/bin').split(':');
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}
