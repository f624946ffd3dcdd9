import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { lineAt } from '../base/positions.ts';

export const MAX_JSON_BYTES = 32 * 2 ** 20;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Reads a plain file in UTF-8, without its byte-order mark. It never waits on a pipe. */
export function readTextFile(path: string, maxBytes: number): string {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error('it is not a plain file');
    if (stats.size > maxBytes) throw new Error(`it is larger than ${maxBytes / 2 ** 20} MB`);
    return utf8.decode(readFileSync(descriptor));
  } catch (error) {
    throw error instanceof TypeError ? new Error('it is not saved as UTF-8') : error;
  } finally {
    closeSync(descriptor);
  }
}

export function readJsonFile(path: string, parse: (json: string) => unknown = JSON.parse): unknown {
  return parseJsonText(readTextFile(path, MAX_JSON_BYTES), parse);
}

export function parseJsonText(text: string, parse: (json: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch (error) {
    // The parser's message quotes the text, which may hold a secret.
    const position = /position (\d+)/.exec((error as Error).message)?.[1];
    const where = position ? ` (line ${lineAt(text, Number(position))})` : '';
    throw new Error(`it is not valid JSON${where}`);
  }
}
