// What is stored of a run. Every later release must read every format that was ever written.
import { sharedNow } from '../base/clock.ts';
import { parseExact } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { type Attempt, type Entry, JOURNAL_FORMAT } from '../core/journal/entries.ts';
import type { RunStatus } from '../core/run-summary.ts';
import type { RunView } from '../core/runs.ts';
import { checkFormat } from '../store/format.ts';
import type { StoredCredential } from './credentials.ts';
import type { ShellEntry, ShellMarks } from './shells.ts';

/** The collections of the store. */
export const RUNS = 'runs';
export const RESULTS = 'run-results';
export const JOURNALS = 'journals';

export const RUN_ID = /^run_[0-9a-f]{24}$/;
const STATUSES: readonly string[] = ['running', 'waiting', 'done', 'failed', 'cancelled'];

/** A run goes on only in a Pinion that has the same of these. `root` is empty for a run that began with no shell. */
export interface Place {
  program: string;
  config: string;
  /** In a database, a hash of the config file's servers, policy and schedules. A file with the same counts as that file. */
  digest?: string;
  root: string;
  /** Those of a program's own tools that the run names. */
  tools?: string[];
}

/** Written when a run is taken up, falls asleep or ends, and every few seconds as it works. Times are ISO 8601. */
export interface RunRecord {
  format: 1;
  tool: string;
  credential: StoredCredential;
  place: Place;
  schedule?: string;
  /** For a list, which reads no journal and no result: how the script or the arguments begin, and what went wrong. */
  title?: string;
  failure?: string;
  /** If the run succeeds, it is kept no longer than this. */
  keep_ms?: number;
  status: RunStatus;
  created_at: string;
  updated_at: string;
  expires_at: string;
  /** Set while the run sleeps. */
  wake_at?: string;
  /** The instance that has its shell, or its caller's, and so should take it up next. */
  home?: string;
  /** Why the run is to be cancelled. Whoever has its lease does that. */
  stop?: string;
  /** The run that has resumed this one. */
  resumed_as?: string;
  /** How often the run has been taken up. Only the latest to do so may write the record. */
  lives: number;
  /** The lives in a row that neither ended in order nor had a call answered. A life counts until it has. */
  crashes: number;
  calls: number;
  output: string;
  /** As JSON, the open questions of its calls to its client. Then each answer that has reached another instance, by key. */
  questions?: string;
  answers?: Record<string, string>;
  /** The size of the journal, and once the run has ended, of its result too. */
  bytes: number;
  /** The journal has at least this many entries. With fewer, it has forgotten calls that were made. */
  entries: number;
}

/** The first entry of a journal. */
export interface Header {
  type: 'run';
  format: number;
  arguments: JsonObject;
  capabilities?: JsonObject;
  /** The trace that the run continues, as `_meta` would give it. */
  trace?: JsonObject;
  /** Who approved the call that started the run. */
  approved?: { by: string; approval?: string };
  /** The caller's shells when the run began. */
  shells: ShellMarks;
  /** The calls of the ordinary script that the run resumes. */
  earlier?: Attempt;
}

export interface Outcome extends Pick<RunView, 'result' | 'error'> {
  status: 'done' | 'failed' | 'cancelled';
}

/** An instance that can go on with a run does so within this time of its being due. */
export const OVERDUE_MS = 5000;

/** A record holds no more of questions, and no more of answers. */
export const MAX_QUESTION_LENGTH: number = 2 ** 20;

const MAX_LINE_LENGTH = 160;

/** The start of a text, as one line. */
export function lineOf(text: string): string {
  const line = text
    .slice(0, 10 * MAX_LINE_LENGTH)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH).toWellFormed()}…` : line.toWellFormed();
}

export const hasEnded = ({ status }: { status: RunStatus }): boolean => status !== 'running' && status !== 'waiting';

export const isoTime = (ms: number = sharedNow()): string => new Date(ms).toISOString();

export function readRun(json: unknown): RunRecord {
  checkFormat(json, 1, 'a run');
  const record = json as unknown as RunRecord;
  const { status, credential, place, created_at, updated_at, expires_at, wake_at = expires_at } = record;
  const isWhole =
    STATUSES.includes(status) &&
    [record.tool, record.output, credential?.id, place?.config].every((text) => typeof text === 'string') &&
    Array.isArray(credential.rights) &&
    [record.lives, record.crashes, record.calls, record.bytes, record.entries].every(Number.isInteger) &&
    [created_at, updated_at, expires_at, wake_at].every((time) => Number.isFinite(Date.parse(time)));
  if (!isWhole) throw new Error('it is not the whole record of a run');
  return record;
}

/** The outcome is stored as text, in which numbers keep their digits. */
export function readOutcome(json: unknown): Outcome {
  checkFormat(json, 1, "a run's result");
  return parseExact((json as JsonObject).outcome as string) as Outcome;
}

export function readHeader(text: string | undefined): Header {
  const header: unknown = parseExact(text ?? 'null');
  checkFormat(header, JOURNAL_FORMAT, 'the journal of a run');
  return header as unknown as Header;
}

export interface StoredJournal {
  header: Header;
  entries: Entry[];
  shells: ShellEntry[];
}

export function readJournal(texts: readonly string[], record: RunRecord): StoredJournal {
  if (texts.length < record.entries) throw new Error(`it has ${texts.length} of its ${record.entries} entries`);
  const header = readHeader(texts[0]);
  const first = header.earlier ? [{ type: 'earlier', ...header.earlier }] : [];
  const all = [...first, ...texts.slice(1).map((text) => parseExact(text) as { type: string })];
  return {
    header,
    entries: all.filter(({ type }) => type !== 'shell') as Entry[],
    shells: all.filter(({ type }) => type === 'shell') as ShellEntry[],
  };
}
