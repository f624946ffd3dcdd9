// A worker thread's entry: walks a folder, and posts each matching path or line.
import { closeSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { parentPort, workerData } from 'node:worker_threads';
import ignore, { type Ignore } from 'ignore';
import { spelledOut } from './look-alikes.ts';
import { NearMisses } from './near-misses.ts';
import { PathGuard, pathOfOpen } from './path-guard.ts';
import { globTest, screenOf } from './screen.ts';
import type { Batch, Search } from './search.ts';

const MAX_SEARCHED_LENGTH = 2 ** 20;
/** A script gets whole lines, so a longer one is an error. */
const MAX_WHOLE_LENGTH = 8 * 2 ** 20;
const BATCH_LENGTH = 64 * 1024;
const SHOWN_LENGTH = 300;
const SNIFFED_BYTES = 4096;

/** A .gitignore's rules, and the folder that it is in. */
type IgnoreFile = [folder: string, rules: Ignore];

const { policy, root, pathRules = [], glob, pattern, around, received } = workerData as Search;
const guard = new PathGuard(policy);
const matchesGlob = globTest(glob || '*');
const expression = pattern
  ? new RegExp(pattern.replace(/^\(\?i\)/, ''), pattern.startsWith('(?i)') ? 'i' : '')
  : undefined;
// A script's results are data, so it is told of no near misses.
const nearMisses = received ? undefined : new NearMisses(glob, expression);
const isScreened = screenOf(pathRules);
let screenedFiles = 0;
const chunk = Buffer.allocUnsafe(256 * 1024);
let notedPath: string | undefined;
let unsent = '';
let sentCount = 0;

/** Opens a path for `use`, and closes it after. Returns `undefined` if it has gone or may not be read. */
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

/** For a script, waits until the main thread has taken the batch. After a failure, that stops this thread instead. */
function send(batch: Batch): void {
  parentPort?.postMessage(batch);
  if (received) Atomics.wait(received, 0, sentCount++);
}

function flush(): void {
  if (unsent !== '') send({ lines: unsent });
  unsent = '';
}

function post(line: string): void {
  unsent += unsent === '' ? line : `\n${line}`;
  if (!received || unsent.length >= BATCH_LENGTH) flush();
}

/** The part of a matching line that is shown. `at` is where the match starts. */
function excerptOf(line: string, at: number): string {
  if (received) return line;
  const from = line.length > SHOWN_LENGTH ? Math.max(0, at - SHOWN_LENGTH / 3) : 0;
  return line.slice(from, from + SHOWN_LENGTH).toWellFormed();
}

/** Says once for each file that a match may have been missed. */
function noteLongLine(shownPath: string): void {
  if (notedPath === shownPath) return;
  notedPath = shownPath;
  const limit = `${MAX_SEARCHED_LENGTH / 2 ** 20} MB`;
  post(`['${shownPath}' has a line of over ${limit}, which was not searched whole. Search it in the shell.]`);
}

/** What is kept of a line whose end has not been read yet. */
function keptOf(partialLine: string, shownPath: string): string {
  if (!received) {
    if (partialLine.length > MAX_SEARCHED_LENGTH) noteLongLine(shownPath);
    return partialLine.slice(0, MAX_SEARCHED_LENGTH);
  }
  if (partialLine.length > MAX_WHOLE_LENGTH) {
    send({
      failure: `'${shownPath}' has a line of over ${MAX_WHOLE_LENGTH / 2 ** 20} MB, which cannot be searched whole.`,
    });
  }
  return partialLine;
}

function searchLines(descriptor: number, shownPath: string, regex: RegExp): void {
  const decoder = new StringDecoder();
  let lineNumber = 0;
  let partialLine = '';
  let atEnd = false;
  const linesBefore: string[] = [];
  let lastMatch = -Infinity;
  while (!atEnd) {
    const length = readSync(descriptor, chunk);
    atEnd = length === 0;
    const isBinary = lineNumber === 0 && chunk.subarray(0, Math.min(length, SNIFFED_BYTES)).includes(0);
    if (isBinary) return;
    const lines = (partialLine + decoder.write(chunk.subarray(0, length))).split('\n');
    if (atEnd && lines[0] === '') return;
    if (!atEnd) partialLine = keptOf(lines.pop() as string, shownPath);
    for (const rawLine of lines) {
      lineNumber++;
      const line = rawLine.replace(/^\ufeff|\r$/g, '');
      const at = line.search(regex);
      if (at === -1) nearMisses?.checkLine(line, shownPath, lineNumber);
      if (at !== -1) {
        for (const earlier of linesBefore.splice(0)) post(earlier);
        post(`${shownPath}:${lineNumber}:${excerptOf(line, at)}`);
        lastMatch = lineNumber;
      } else if (around > 0) {
        const nearby = `${shownPath}-${lineNumber}-${excerptOf(line, 0)}`;
        if (lineNumber - lastMatch <= around) post(nearby);
        else linesBefore.push(nearby);
        if (linesBefore.length > around) linesBefore.shift();
      }
    }
  }
}

function visit(real: string, shownPath: string): void {
  if (isScreened(guard.asCallerSees(real))) screenedFiles++;
  else if (expression) withOpen(real, 'file', (descriptor) => searchLines(descriptor, shownPath, expression));
  else post(shownPath);
}

/** The deepest .gitignore that has a rule for the path decides. */
function isIgnored(path: string, ignoreFiles: IgnoreFile[]): boolean {
  const verdicts = ignoreFiles.map(([folder, rules]) => rules.test(path.slice(folder.length)));
  return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}

/** `inherited` holds the .gitignore files of the folders above. Links are not followed. */
function walk(folder: string, inherited: IgnoreFile[]): void {
  const real = join(root.real, folder);
  const entries = withOpen(real, 'directory', (descriptor) =>
    readdirSync(pathOfOpen(descriptor), { withFileTypes: true }),
  );
  if (entries === undefined) return;
  const gitignore = entries.some(({ name }) => name === '.gitignore')
    ? withOpen(join(real, '.gitignore'), 'file', (descriptor) => readFileSync(descriptor, 'utf8'))
    : undefined;
  const ignoreFiles: IgnoreFile[] = gitignore
    ? [...inherited, [folder, ignore({ ignorecase: false, allowRelativePaths: true }).add(gitignore)]]
    : inherited;
  entries.sort((one, other) => (one.name < other.name ? -1 : 1));
  for (const entry of entries) {
    const path = folder + entry.name + (entry.isDirectory() ? '/' : '');
    if (isIgnored(path, ignoreFiles) || entry.name === '.git' || guard.isHidden(join(real, entry.name))) continue;
    if (entry.isDirectory()) {
      walk(path, ignoreFiles);
    } else if (matchesGlob(path) && (entry.isFile() || !expression)) {
      visit(join(real, entry.name), join(root.given, path));
    } else if (nearMisses?.fitsGlob(path) && !isScreened(guard.asCallerSees(join(real, entry.name)))) {
      nearMisses.add(spelledOut(join(root.given, path)));
    }
  }
}

if (statSync(root.real).isDirectory()) walk('', []);
else if (matchesGlob(basename(root.real))) visit(root.real, root.given);
if (screenedFiles > 0) post(`[Files that the policy keeps out of this search: ${screenedFiles}.]`);
flush();
const remark = nearMisses?.remark;
if (remark) send({ remark });
