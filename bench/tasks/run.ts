// Sets the tasks before a model, which needs only curl, and scores its answers. See docs/benchmarks.md.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { OWN_BUILD, ROOT } from '../builds.ts';
import { FILES, PAGES } from './data.ts';
import { GRAPH, type Outcome, TASKS } from './tasks.ts';

const { values } = parseArgs({
  options: {
    program: { type: 'string', default: OWN_BUILD.program },
    chromium: { type: 'string', default: '/usr/bin/chromium' },
  },
});

const folder = mkdtempSync(join(tmpdir(), 'pinion-tasks-'));
const files = join(folder, 'files');

function write(path: string, content: string | Buffer): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

for (const [path, content] of Object.entries(FILES)) write(join(files, path), content);
const memory = write(join(folder, 'memory.jsonl'), GRAPH.map((item) => JSON.stringify(item)).join('\n'));
const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
const launchOptions = { executablePath: values.chromium, headless: true, chromiumSandbox: false, args };
const browser = JSON.stringify({ browser: { browserName: 'chromium', isolated: true, launchOptions } });
const server = (name: string, ...args: string[]): object => ({
  command: process.execPath,
  args: [join(ROOT, 'node_modules/.bin', name), ...args],
  cwd: folder,
});
const mcpServers = {
  filesystem: server('mcp-server-filesystem', files),
  memory: { ...server('mcp-server-memory'), env: { MEMORY_FILE_PATH: memory } },
  everything: server('mcp-server-everything'),
  playwright: server('playwright-mcp', `--config=${write(join(folder, 'browser.json'), browser)}`),
};
const config = write(join(folder, 'config.json'), JSON.stringify({ mcpServers }));
const flags = ['--config', config, '--data-dir', join(folder, 'data'), '--shell', '--filesystem-root', files];
const client = new Client({ name: 'tasks', version: '1' });
await client.connect(new StdioClientTransport({ command: process.execPath, args: [values.program, ...flags] }));

const states = TASKS.map(() => ({
  attempts: [] as { call: unknown; result: object }[],
  isRight: undefined as boolean | undefined,
}));
type State = (typeof states)[number];

async function call(body: string): Promise<{ call: unknown; result: object }> {
  const request = JSON.parse(body);
  const result = await client.callTool(request).catch((error: Error) => ({ isError: true, error: error.message }));
  return { call: request, result };
}

function outcomeOf(answer: string, { attempts }: State): Outcome {
  const lines = readFileSync(memory, 'utf8').trim().split('\n');
  return {
    answer,
    blocks: (attempts.at(-1)?.result as { content?: Outcome['blocks'] } | undefined)?.content ?? [],
    file: (path) => readFileSync(join(files, path)),
    names: (path) => readdirSync(join(files, path)),
    graph: lines.map((line) => JSON.parse(line)),
  };
}

/** A host shows a model an image, not its base64. */
const shown = (value: unknown): string =>
  JSON.stringify(value, (_, part) => (part?.type === 'image' ? { ...part, data: '(the image is shown)' } : part));

async function answer([, action, name = '']: string[], body: string, origin: string): Promise<string> {
  if (action === 'site') return PAGES[name] ?? '';
  if (action === 'manual') return shown({ instructions: client.getInstructions(), ...(await client.listTools()) });
  if (action === 'look') return shown((await call(body)).result);
  if (action === 'score') return shown(states);
  const task = TASKS[Number(name) - 1];
  const state = states[Number(name) - 1];
  if (!task || !state) throw new Error(`The tasks are 1 to ${TASKS.length}.`);
  if (action === 'task') return task[0].replaceAll('FILES', files).replaceAll('SITE', `${origin}/site`);
  if (action === 'attempt') {
    const attempt = await call(body);
    state.attempts.push(attempt);
    return shown(attempt.result);
  }
  if (action !== 'answer' || state.isRight !== undefined) throw new Error('A task takes attempts, and one answer.');
  // A check that finds no file throws, which is a wrong answer too.
  state.isRight = await Promise.resolve(outcomeOf(body, state))
    .then(task[1])
    .catch(() => false);
  return 'Recorded.';
}

const desk = createServer(async (request, response) => {
  const path = (request.url as string).split('/');
  response.setHeader('Content-Type', path[1] === 'site' ? 'text/html' : 'text/plain');
  response.end(await answer(path, await text(request), `http://${request.headers.host}`).catch(String));
}).listen(0, '127.0.0.1', () => {
  console.log(`At http://127.0.0.1:${(desk.address() as AddressInfo).port}:
  GET  /manual      what initialize and tools/list give
  GET  /task/N      a task, from 1 to ${TASKS.length}
  POST /look        {"name": …, "arguments": …}: a call that only finds a tool or looks at a sample
  POST /attempt/N   the same, for a call that attempts the task
  POST /answer/N    the answer alone, or "done"
  GET  /score       every attempt, and which answers were right`);
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, async () => {
    await client.close();
    rmSync(folder, { recursive: true });
    process.exit();
  });
}
