import { lstatSync, statSync } from 'node:fs';

/** Differs whenever a file or folder has changed. `undefined` means that it cannot tell, so look again. */
export type FileStamp = string | undefined;

/** File times advance in ticks, so a second change within the tick of the first would not show. */
const TICK_MS = 20;

const LINKED = 'linked ';

/** Whether the file may change with no event in its folder, or has changed unseen. */
export const needsPolling = (stamp: FileStamp): boolean => stamp?.startsWith(LINKED) ?? true;

export function stampOf(path: string): FileStamp {
  try {
    const entry = lstatSync(path, { throwIfNoEntry: false });
    const found = entry?.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
    if (found === undefined) return 'absent';
    if (Math.abs(Date.now() - found.ctimeMs) < TICK_MS) return undefined;
    // The change time, because a program that copies or restores files can set the modification time.
    const prefix = found !== entry || found.nlink > 1 ? LINKED : '';
    return `${prefix}${found.dev} ${found.ino} ${found.size} ${found.ctimeMs}`;
  } catch {
    return undefined;
  }
}
