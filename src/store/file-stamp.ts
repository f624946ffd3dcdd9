import { statSync } from 'node:fs';

/** Differs whenever a file or folder has changed. `undefined` means that it cannot tell, so look again. */
export type FileStamp = string | undefined;

/** File times advance in ticks, so a second change within the tick of the first would not show. */
const TICK_MS = 20;

export function stampOf(path: string): FileStamp {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    if (found === undefined) return 'absent';
    if (Math.abs(Date.now() - found.ctimeMs) < TICK_MS) return undefined;
    // The change time, because a program that copies or restores files can set the modification time.
    return `${found.dev} ${found.ino} ${found.size} ${found.ctimeMs}`;
  } catch {
    return undefined;
  }
}
