// The lines of a log's file. Every later release must read them. A later format would say so on the first line.
//
// An append is `\n ENTRIES \t SERIAL \t HOLDER \t CRC`, in one write to the end of the file. Of the lines with one
// serial only the first counts, so each append is a compare-and-set. The last line that counts says who holds the
// lease, which is how a takeover fences the earlier holder. The line break comes first, and so ends a torn line.
import { fstatSync, read, readSync } from 'node:fs';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';

const TRAILER = /^\t(\d+)\t(\w*)\t([\da-f]{8})([^\t]*)/;
const CHECKSUM_BYTES = 8;
const MAX_TRAILER_BYTES = 80;
const TURN_BYTES = 2 ** 18;

export interface LogState {
  entries: string[];
  /** The serial of the next line. */
  serial: number;
  /** Empty if nobody holds the lease. */
  holder: string;
  size: number;
}

export function lineOf(entries: readonly string[], serial: number, holder: string): string {
  const checked = `\n${JSON.stringify(entries)}\t${serial}\t${holder}\t`;
  return checked + crc32(checked).toString(16).padStart(CHECKSUM_BYTES, '0');
}

/** Who wrote the last line, which need not be one that counts. */
export function lastWriter(descriptor: number): string {
  const tail = Buffer.alloc(MAX_TRAILER_BYTES);
  const length = readSync(descriptor, tail, 0, tail.length, Math.max(fstatSync(descriptor).size - tail.length, 0));
  return /\t(\w*)\t[\da-f]{8}$/.exec(tail.toString('latin1', 0, length))?.[1] ?? '';
}

function takeLine(state: LogState, line: Buffer, offset: number): void {
  const tab = line.indexOf('\t');
  const rest = tab < 0 ? '' : line.toString('latin1', tab);
  const [trailer, serial, holder = '', checksum = '', stray = ''] = TRAILER.exec(rest) ?? [];
  // A line without its end is torn. If it once counted, the next serial shows the gap.
  if (trailer === undefined) return;
  const checked = line.subarray(0, tab + trailer.length - stray.length - CHECKSUM_BYTES);
  const isWhole = trailer === rest && crc32(checked) === Number.parseInt(checksum, 16);
  if (!isWhole || Number(serial) > state.serial) throw new Error(`it is damaged near byte ${offset}`);
  if (Number(serial) < state.serial) return;
  for (const entry of JSON.parse(line.toString('utf8', 0, tab))) state.entries.push(entry);
  state.serial++;
  state.holder = holder;
}

/** Those of these copies that go on from the log's last line, under the same lease. */
export function missingLines(state: LogState, copies: string[]): string[] {
  return copies.filter((copy) => {
    const next = { ...state, entries: [] };
    try {
      takeLine(next, Buffer.from(copy), 0);
    } catch {
      // The copy was written over in part.
    }
    const follows = next.serial > state.serial && next.holder === state.holder;
    if (follows) state.serial++;
    return follows;
  });
}

export async function readLog(descriptor: number): Promise<LogState> {
  const room = Buffer.allocUnsafe(fstatSync(descriptor).size);
  const size = room.length && (await promisify(read)(descriptor, room, 0, room.length, 0)).bytesRead;
  const bytes = room.subarray(0, size);
  if (size > 0 && bytes.indexOf('\n') !== 0) throw new Error('it is damaged at its start, or needs a newer Pinion');
  const state: LogState = { entries: [], serial: 0, holder: '', size };
  for (let start = 0, turnStart = 0; start < size; ) {
    const next = bytes.indexOf('\n', start + 1);
    const end = next < 0 ? size : next;
    takeLine(state, bytes.subarray(start, end), start);
    start = end;
    if (start - turnStart < TURN_BYTES) continue;
    turnStart = start;
    await new Promise(setImmediate);
  }
  return state;
}
