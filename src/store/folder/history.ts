// The history in a folder: files of JSON lines, named DAY.CREDENTIAL.SHARE.PART.jsonl.
// Beside each, a small index ending in .names has its callers and tools, which spares most queries the reading.
// Instances append to the same files with no lock, and pruning deletes whole files.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { HistoryEntry, HistoryLimits, HistoryPage, HistoryQuery, HistoryStore } from '../history.ts';
import { inheritOwnerSync, makeFolderSync } from '../private-folder.ts';
import { readFailure, writeFailure } from './failure.ts';
import { entryOf, lineOf, namesOf, Search } from './history-scan.ts';

/** A file of this size gets no more lines. */
const PART_BYTES = 256 * 1024;
/** What even the smallest file and its index take of a disk. */
const LEAST_BYTES = 8192;
/** An index is seldom more than a quarter of its file. */
const WITH_INDEX = 1.25;
const DAY_LENGTH = 'YYYY-MM-DD'.length;
/** The kernel stamps files with a coarser clock than the one that dates entries. */
const STAMP_SLACK_MS = 1000;
/** Reading holds the main thread for this long at a time. */
const TURN_MS = 2;
const FILE_NAME = /^(\d{4}-\d\d-\d\d)\.(\w+\.(?:changes|failures))\.\d+\.jsonl$/;

interface Part {
  path: string;
  day: string;
  share: string;
}

interface Batch {
  lines: string;
  names: string;
}

interface MeasuredPart extends Part {
  bytes: number;
  writtenAt: number;
}

const hashOf = (credential: string): string => createHash('sha256').update(credential).digest('hex').slice(0, 16);

const stemOf = ({ key, credential, outcome }: HistoryEntry): string =>
  `${key.slice(0, DAY_LENGTH)}.${hashOf(credential)}.${outcome === 'ok' ? 'changes' : 'failures'}`;

const indexOf = (path: string): string => path.replace(/jsonl$/, 'names');

function appendTo(path: string, lines: string): void {
  const { O_APPEND, O_CREAT, O_NOFOLLOW, O_RDWR } = fs.constants;
  const file = fs.openSync(path, O_APPEND | O_CREAT | O_NOFOLLOW | O_RDWR, 0o600);
  try {
    const { size } = fs.fstatSync(file);
    const last = Buffer.from('\n');
    if (size === 0) inheritOwnerSync(path);
    else fs.readSync(file, last, 0, 1, size - 1);
    // A line that a full disk has torn must not spoil the next.
    fs.writeFileSync(file, last.toString() === '\n' ? lines : `\n${lines}`);
  } finally {
    fs.closeSync(file);
  }
}

/** Another instance may have pruned what is read. */
function unlessGone<Value>(path: string, read: (path: string) => Value): Value | undefined {
  try {
    return read(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw readFailure(error, path);
  }
}

const contentOf = ({ path }: Part): Buffer => unlessGone(path, () => fs.readFileSync(path)) ?? Buffer.alloc(0);

function pageOf(part: Part): HistoryPage {
  const lines = contentOf(part).toString().split('\n').slice(0, -1);
  const entries = lines.flatMap((line) => entryOf(line) ?? []);
  return { entries, damaged: lines.length - entries.length };
}

/** Thousands of small files are read far sooner in turns on the main thread than in the thread pool. */
async function inTurns<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  let began = performance.now();
  for (const item of items) {
    visit(item);
    if (performance.now() - began < TURN_MS) continue;
    await nextTurn();
    began = performance.now();
  }
}

async function byIndex(parts: Part[], search: Search): Promise<Part[]> {
  const likely: Part[] = [];
  await inTurns(parts, (part) => {
    const index = unlessGone(indexOf(part.path), (path) => fs.readFileSync(path, 'latin1'));
    if (index === undefined || search.mayFindBy(index)) likely.push(part);
  });
  return likely;
}

/** Newest first. */
async function measured(parts: Part[]): Promise<MeasuredPart[]> {
  const found: MeasuredPart[] = [];
  await inTurns(parts, (part) => {
    const stats = unlessGone(part.path, (path) => fs.statSync(path));
    if (stats) found.push({ ...part, bytes: Math.max(stats.size * WITH_INDEX, LEAST_BYTES), writtenAt: stats.mtimeMs });
  });
  return found.sort((one, other) => Date.parse(other.day) - Date.parse(one.day) || other.writtenAt - one.writtenAt);
}

/** The parts that must go for the rest to fit: each the oldest of the share that is then the largest. */
function surplusOf(newestFirst: MeasuredPart[], maxBytes: number): MeasuredPart[] {
  const shares = new Map<string, number>();
  const ranked = newestFirst.map((part) => {
    const shareBytes = (shares.get(part.share) ?? 0) + part.bytes;
    shares.set(part.share, shareBytes);
    return { part, shareBytes };
  });
  let total = 0;
  return ranked
    .sort((one, other) => one.shareBytes - other.shareBytes)
    .flatMap(({ part }) => {
      total += part.bytes;
      return total > maxBytes ? [part] : [];
    });
}

export class FolderHistory implements HistoryStore {
  readonly #folder: string;
  /** The first part that may have room, for each stem that has filled one. */
  readonly #openParts: Map<string, number> = new Map();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Waits for nothing, so an entry is in its file before its call is answered. */
  append(entries: readonly HistoryEntry[]): void {
    try {
      makeFolderSync(this.#folder);
      const batches = new Map<string, Batch>();
      for (const entry of entries) {
        const stem = stemOf(entry);
        const { lines = '', names = '' } = batches.get(stem) ?? {};
        const batch = { lines: lines + lineOf(entry), names: names + namesOf(entry) };
        batches.set(stem, batch);
        if (batch.lines.length < PART_BYTES) continue;
        this.#write(stem, batch);
        batches.delete(stem);
      }
      for (const [stem, batch] of batches) this.#write(stem, batch);
    } catch (error) {
      throw writeFailure(error, this.#folder);
    }
  }

  async query(query: HistoryQuery): Promise<HistoryPage> {
    const { failed, caller, tool, own, before } = query;
    const credential = own ? hashOf(own.credential) : '';
    const search = new Search(query);
    const parts = this.#parts().filter(
      ({ day, share }) =>
        share.startsWith(credential) && !(failed && share.endsWith('changes')) && !(before && day > before),
    );
    for (const day of [...new Set(parts.map((part) => part.day))].sort().reverse()) {
      if (day < search.floor.slice(0, DAY_LENGTH)) break;
      const ofDay = parts.filter((part) => part.day === day);
      const likely = caller === undefined && tool === undefined ? ofDay : await byIndex(ofDay, search);
      await inTurns(await measured(likely), (part) => {
        if (new Date(part.writtenAt + STAMP_SLACK_MS).toISOString() >= search.floor) search.read(contentOf(part));
      });
    }
    return search.page;
  }

  async prune({ since, maxBytes }: HistoryLimits): Promise<string[]> {
    this.#openParts.clear();
    const parts = this.#parts();
    const isOld = ({ day }: Part): boolean => day < since.slice(0, DAY_LENGTH);
    await inTurns(parts.filter(isOld), ({ path }) => this.#remove(path));
    const kept = parts.filter((part) => !isOld(part));
    // No part is larger than two full ones, so a short command seldom has to measure any.
    if (kept.length * 2 * PART_BYTES * WITH_INDEX <= maxBytes) return [];
    const losers = new Map<string, string | undefined>();
    await inTurns(surplusOf(await measured(kept), maxBytes), (part) => {
      losers.set(part.share, losers.get(part.share) ?? pageOf(part).entries[0]?.credential);
      this.#remove(part.path);
    });
    return [...new Set(losers.values())].filter((credential) => credential !== undefined);
  }

  async *scan(): AsyncIterable<HistoryPage> {
    for (const part of this.#parts()) {
      yield pageOf(part);
      await nextTurn();
    }
  }

  #write(stem: string, { lines, names }: Batch): void {
    let part = this.#openParts.get(stem) ?? 0;
    const path = (): string => join(this.#folder, `${stem}.${part}.jsonl`);
    while ((fs.statSync(path(), { throwIfNoEntry: false })?.size ?? 0) >= PART_BYTES) this.#openParts.set(stem, ++part);
    // The index comes first, so that it lacks nothing after a crash.
    appendTo(indexOf(path()), names);
    appendTo(path(), lines);
  }

  #remove(path: string): void {
    try {
      for (const file of [path, indexOf(path)]) fs.rmSync(file, { force: true });
    } catch (error) {
      throw writeFailure(error, this.#folder);
    }
  }

  #parts(): Part[] {
    const names = unlessGone(this.#folder, (folder) => fs.readdirSync(folder)) ?? [];
    return names.flatMap((name) => {
      const [, day, share] = FILE_NAME.exec(name) ?? [];
      return day && share ? [{ path: `${this.#folder}/${name}`, day, share }] : [];
    });
  }
}
