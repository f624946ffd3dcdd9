import { openSync, readSync } from 'node:fs';

export const RANDOM_ID_LENGTH = 32;

let source: number | undefined;

/** Straight from the kernel, because loading `node:crypto` would add a tenth to the time to the first reply. */
export function randomId(): string {
  const bytes = Buffer.alloc(RANDOM_ID_LENGTH / 2);
  source ??= openSync('/dev/urandom', 'r');
  readSync(source, bytes);
  return bytes.toString('hex');
}
