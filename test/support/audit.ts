import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, scratch } from './processes.ts';

/** A new audit log: the flag for it, and a way to wait for the lines that come next. */
export function auditLog() {
  const path = join(scratch(), 'audit.jsonl');
  const all = () =>
    readFileSync(path, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  let read = 0;
  return {
    path,
    flag: `--audit-log=${path}`,
    /** All the lines since the last time, once there are at least this many. */
    async next(count = 1) {
      const lines = await eventually(() => all().length >= read + count && all(), `${count} audit lines`);
      const fresh = lines.slice(read);
      read = lines.length;
      return fresh;
    },
  };
}
