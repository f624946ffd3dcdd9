// A worker thread's entry: walks a folder, and posts each matching path or line.
import { closeSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { parentPort, workerData } from 'node:worker_threads';
import ignore, { type Ignore } from 'ignore';
import picomatch from 'picomatch';
import { PathGuard, pathOfOpen } from './path-guard.ts';
import type { Search } from './search.ts';

const MAX_SEARCHED_LENGTH = 2 ** 20;
const SHOWN_LENGTH = 300;

const { policy, place, glob, pattern } = workerData as Search;
const guard = new PathGuard(policy, 'root');
const wanted = glob ? picomatch(glob, { dot: true, basename: !glob.includes('/') }) : (): boolean => true;
const expression = pattern
  ? new RegExp(pattern.replace(/^\(\?i\)/, ''), pattern.startsWith('(?i)') ? 'i' : '')
  : undefined;
const chunk = Buffer.allocUnsafe(256 * 1024);

/** Nothing, for what has gone or may not be read. */
function withOpen<Value>(
  real: string,
  kind: 'file' | 'directory',
  use: (descriptor: number) => Value,
): Value | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = guard.open({ given: real, real }, kind).descriptor;
    return use(descriptor);
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function searchLines(descriptor: number, shownPath: string, sought: RegExp): void {
  const decoder = new StringDecoder();
  let [number, rest] = [0, ''];
  for (let length = -1; length !== 0; ) {
    length = readSync(descriptor, chunk);
    if (number === 0 && chunk.subarray(0, Math.min(length, 4096)).includes(0)) return;
    const lines = (rest + decoder.write(chunk.subarray(0, length))).split('\n');
    rest = length === 0 ? '' : (lines.pop() as string).slice(0, MAX_SEARCHED_LENGTH);
    for (const whole of length === 0 && lines[0] === '' ? [] : lines) {
      const line = whole.replace(/^\ufeff|\r$/g, '');
      const at = line.search(sought);
      number++;
      if (at === -1) continue;
      const from = line.length > SHOWN_LENGTH ? Math.max(0, at - SHOWN_LENGTH / 3) : 0;
      parentPort?.postMessage(`${shownPath}:${number}:${line.slice(from, from + SHOWN_LENGTH).toWellFormed()}`);
    }
  }
}

function visit(real: string, shownPath: string): void {
  if (expression) withOpen(real, 'file', (descriptor) => searchLines(descriptor, shownPath, expression));
  else parentPort?.postMessage(shownPath);
}

/** `ignores` holds each .gitignore above, with its folder. Links are not followed. */
function walk(folder: string, ignores: [folder: string, rules: Ignore][]): void {
  const real = join(place.real, folder);
  const entries = withOpen(real, 'directory', (descriptor) =>
    readdirSync(pathOfOpen(descriptor), { withFileTypes: true }),
  );
  const own = entries?.some(({ name }) => name === '.gitignore')
    ? withOpen(join(real, '.gitignore'), 'file', (descriptor) => readFileSync(descriptor, 'utf8'))
    : undefined;
  const all: typeof ignores = own
    ? [...ignores, [folder, ignore({ ignorecase: false, allowRelativePaths: true }).add(own)]]
    : ignores;
  for (const entry of entries?.sort((one, other) => (one.name < other.name ? -1 : 1)) ?? []) {
    const path = folder + entry.name + (entry.isDirectory() ? '/' : '');
    const verdict = all
      .map(([top, rules]) => rules.test(path.slice(top.length)))
      .findLast((each) => each.ignored || each.unignored);
    if (entry.name === '.git' || verdict?.ignored || guard.isHidden(join(real, entry.name))) continue;
    if (entry.isDirectory()) walk(path, all);
    else if (wanted(path) && (entry.isFile() || !expression)) visit(join(real, entry.name), join(place.given, path));
  }
}

if (statSync(place.real).isDirectory()) walk('', []);
else if (wanted(basename(place.real))) visit(place.real, place.given);
