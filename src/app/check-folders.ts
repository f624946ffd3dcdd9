import { statSync } from 'node:fs';
import { UserError } from '../base/user-error.ts';
import type { Settings } from '../config/options.ts';
import { pathPolicyOf } from './paths.ts';

/** A folder that is missing can be made on the first write. Any other failure is reported on use, and may pass. */
function isBlockedByFile(folder: string): boolean {
  try {
    return !statSync(folder).isDirectory();
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ENOTDIR';
  }
}

/** Throws for a folder among a library's options that can never work. It makes nothing, and starts nothing. */
export function checkFolders(settings: Settings): void {
  if (isBlockedByFile(settings.dataDir)) {
    throw new UserError(`The option "dataDir" must be a folder, but ${settings.dataDir} is a file, or is under one.`);
  }
  if (settings.shell) pathPolicyOf(settings);
}
