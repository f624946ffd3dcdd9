// Times bin__search_tools over 10,000 tools, through the pipeline: node --import tsx bench/search.ts
// The tools and the queries are made from the sentences of docs/, so that words are as unevenly common as in real text.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createPinion } from '../src/app/create.ts';
import { Caller } from '../src/core/caller.ts';
import { CallContext } from '../src/core/context.ts';
import { textOf, textResult } from '../src/core/result.ts';
import { field, objectOf } from '../src/core/schema.ts';
import type { Tool } from '../src/core/tool.ts';
import { ToolPatterns } from '../src/core/tool-patterns.ts';
import { quantile } from './measure.ts';
import { markdownTable, shown } from './report.ts';

const TOOLS = 10_000;
const QUERIES = 500;
const DOCS: string = join(import.meta.dirname, '../docs');

const pages: string[] = readdirSync(DOCS).filter((name) => name.endsWith('.md'));
const words: string[] = pages.flatMap((name) => readFileSync(join(DOCS, name), 'utf8').match(/[A-Za-z]{2,}/g) ?? []);

/** The same words for the same seed. A large prime spreads the seeds over the text. */
function passage(seed: number, length: number, separator = ' '): string {
  const start = (seed * 7919) % (words.length - length);
  return words.slice(start, start + length).join(separator);
}

function toolNumber(n: number): Tool {
  const parameters = [1, 2, 3].map((k) => [passage(n + k, 1), field('string', passage(n * k + 5, 8))]);
  return {
    name: `server${n % 100}__${passage(n, 2, '_')}_${n}`,
    description: passage(n + TOOLS, 30),
    inputSchema: objectOf(Object.fromEntries(parameters)),
    right: 'basic',
    handler: () => textResult(''),
  };
}

const dataDir: string = mkdtempSync(join(tmpdir(), 'pinion-bench-'));
const app = createPinion({ dataDir });
app.registry.add(Array.from({ length: TOOLS }, (_, n) => toolNumber(n)));
const patterns: ToolPatterns = new ToolPatterns(['bin__*', 'server*', '!server1*', '!*secret*']);
const limited: Caller = new Caller(app.localCaller.account, ['basic'], { tools: patterns });

async function timeSearch(query: string, caller: Caller): Promise<number> {
  await new Promise(setImmediate);
  const began = performance.now();
  const result = await app.pipeline.callTool('bin__search_tools', { query }, new CallContext(caller));
  if (result.isError) throw new Error(textOf(result));
  return performance.now() - began;
}

async function reportFirstSearch(): Promise<void> {
  let longestTurn = 0;
  let turnBegan = performance.now();
  let watcher: NodeJS.Immediate;
  const watch = (): void => {
    longestTurn = Math.max(longestTurn, performance.now() - turnBegan);
    turnBegan = performance.now();
    watcher = setImmediate(watch);
  };
  watcher = setImmediate(watch);
  const ms = await timeSearch('read a file', limited);
  await new Promise(setImmediate);
  clearImmediate(watcher);
  console.log(`The first search took ${shown(ms)} ms, and held the thread for ${shown(longestTurn)} ms at most.\n`);
}

async function row(name: string, caller: Caller, length: number, before?: (n: number) => void): Promise<string[]> {
  const times: number[] = [];
  for (let n = 0; n < QUERIES; n++) {
    before?.(n);
    times.push(await timeSearch(passage(3 * TOOLS + n, length), caller));
  }
  return [name, shown(quantile(times, 0.5)), shown(quantile(times, 0.99))];
}

await reportFirstSearch();
const rows: string[][] = [
  await row('4 words', app.localCaller, 4),
  await row('4 words, a token with four patterns', limited, 4),
  await row('The same, after a tool has changed', limited, 4, (n) => app.registry.add([toolNumber(n)])),
  await row('1 word', limited, 1),
  await row('30 words', limited, 30),
];
console.log(markdownTable(['Query', 'p50 (ms)', 'p99 (ms)'], rows));
await app.close();
rmSync(dataDir, { recursive: true });
