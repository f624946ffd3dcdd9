import { StoreFailure } from '../store.ts';

const CAUSES: Record<string, string> = {
  ENOSPC: 'the disk is full. Free some space',
  EDQUOT: 'the disk quota is used up. Free some space',
  EFBIG: 'a file is as large as this process may write. Raise its limit (ulimit -f)',
  EROFS: 'it is read-only. Choose another with --data-dir',
  EACCES: 'this user may not write there. Mend its permissions, or choose another with --data-dir',
};
const FULL: readonly string[] = ['ENOSPC', 'EDQUOT', 'EFBIG'];

export function writeFailure(error: unknown, folder: string): StoreFailure {
  if (error instanceof StoreFailure) return error;
  const { code = '', message } = error as NodeJS.ErrnoException;
  const problem = `Cannot write in ${folder}: ${CAUSES[code] ?? message}${code && ` (${code})`}.`;
  return new StoreFailure(FULL.includes(code) ? 'full' : 'unavailable', problem);
}

/** A system error may pass, but what is wrong with a file's content stays. */
export function readFailure(error: unknown, path: string): StoreFailure {
  const { code, message } = error as NodeJS.ErrnoException;
  return new StoreFailure(
    code ? 'unavailable' : 'damaged',
    `${path} was not loaded, and is left as it is: ${message}.`,
  );
}
