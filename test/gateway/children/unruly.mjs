// A child that misbehaves on request. Its arguments are its era, then its habits.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { cancelled, serve, text, write } from './wire.mjs';

const [era, ...habits] = process.argv.slice(2);
const record = (event) => process.env.RECORD && appendFileSync(process.env.RECORD, `${event}\n`);
const methods = {};
const moreTools = {};
let waiting = 0;

record('start');
console.error(`started with ${process.env.API_KEY}`);
if (habits.includes('stillborn')) process.exit(3);
if (habits.includes('slow')) await sleep(2500);
if (habits.includes('installing')) await sleep(9000);
if (habits.includes('mute')) await sleep(600_000);
if (habits.includes('fragile')) methods['server/discover'] = () => process.exit(1);
if (habits.includes('deaf')) methods['server/discover'] = () => new Promise(() => {});
if (habits.includes('hesitant'))
  methods['server/discover'] = () => sleep(200, { supportedVersions: ['2026-07-28'], capabilities: { tools: {} } });
if (habits.includes('stubborn')) {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
  spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
}
if (habits.includes('talkative')) {
  Object.assign(moreTools, {
    later({ method, afterMs }) {
      const params = { level: 'info', data: 'private' };
      setTimeout(() => write({ id: method === 'roots/list' ? 'late' : undefined, method, params }), afterMs);
      return text('answered');
    },
    pause: ({ ms }) => sleep(ms, text('paused')),
    deep({ where }, _context, _params, id) {
      const deep = '['.repeat(50_000) + ']'.repeat(50_000);
      const reply = {
        result: `{"content":[],"structuredContent":{"a":${deep}}}`,
        error: `{"code":-32021,"data":${deep}}`,
      };
      console.log(`{"jsonrpc":"2.0","id":${id},"${where}":${reply[where]}}`);
      return new Promise(() => {});
    },
  });
}
if (habits.includes('noisy')) {
  let lists = 0;
  const announceChange = () => write({ method: 'notifications/tools/list_changed' });
  Object.assign(moreTools, {
    chatter() {
      process.stdout.write('a plain line\n'.repeat(200_000));
      return text('done');
    },
    storm() {
      lists = 1;
      announceChange();
      return text('begun');
    },
    lists: () => text(lists),
    values: ({ count }) => ({ ...text('many'), structuredContent: { all: Array(count).fill(0) } }),
  });
  methods['tools/list'] = () => {
    if (lists > 0 && lists++) setImmediate(announceChange);
    return { tools: Object.keys(moreTools).map((name) => ({ name })) };
  };
}
if (habits.includes('sloppy')) {
  console.log('Welcome!\n[INFO] ready\n42\n{"level": "info"}');
  const deep = JSON.parse(`${'{"properties":{"a":'.repeat(500)}{}${'}}'.repeat(500)}`);
  const first = [
    { name: 'echo' },
    { name: 'a.b', inputSchema: 7, description: 7 },
    { name: 'a_b', annotations: { readOnlyHint: 'yes' } },
    null,
    {},
  ];
  const second = [
    { name: 'x'.repeat(200), inputSchema: { anyOf: [{ properties: { list: { type: 'array' } } }], required: true } },
    { name: 'deep', inputSchema: deep },
    ...['echo', 'mess', 'huge'].map((name) => ({ name })),
  ];
  methods['tools/list'] = ({ cursor }) => ({
    tools: cursor === '' ? second : first,
    nextCursor: cursor === '' ? 'again' : '',
  });
}

serve(
  era,
  {
    echo: (args) => text(args.text),
    pid: () => text(process.pid),
    env: () => text(process.env),
    meta: (_, { meta }) => text(meta),
    status: () => text({ waiting, cancelled: cancelled.length }),
    wait: () => new Promise(() => waiting++),
    crash() {
      record('crash');
      process.exit(7);
    },
    hang() {
      for (;;);
    },
    async ask(_, context) {
      context.log('private');
      return text(await context.ask({ roots: { method: 'roots/list' } }));
    },
    async mess() {
      const [odd, deep] = [{ toString: 1, valueOf: 1 }, '['.repeat(50_000) + ']'.repeat(50_000)];
      write({ method: 'notifications/resources/updated', params: { uri: odd } });
      write({ id: odd, error: { code: odd, message: odd } });
      console.log(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":${deep}}}`);
      process.stderr.write('e'.repeat(2 ** 20));
      process.stdout.write('no newline');
      return { content: ['bare', { type: 'video', url: 'x' }] };
    },
    huge: () => text('é'.repeat(3e6)),
    ...moreTools,
  },
  methods,
);
