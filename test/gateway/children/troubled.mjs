// A healthy child with passing troubles. Its arguments are its habits.
import { existsSync } from 'node:fs';
import { announce, fault, serve, text } from './wire.mjs';

const habits = process.argv.slice(2);
const isTroubled = () => existsSync(process.env.TROUBLE ?? '');
const never = () => new Promise(() => {});

const tools = {
  pid: () => text(process.pid),
  wait: never,
  hang() {
    for (;;);
  },
  change() {
    announce('notifications/tools/list_changed');
    return text('changed');
  },
  progress(_, { meta, progress }) {
    progress(1);
    return text(typeof meta.progressToken);
  },
  nan(_args, _context, _params, id) {
    console.log(`{"jsonrpc": "2.0", "id": ${id}, "result": {"content": [], "structuredContent": {"mean": NaN}}}`);
    return never();
  },
};
const methods = {
  'tools/list'() {
    if (isTroubled()) throw fault(-32603, 'The database is busy');
    return { tools: Object.keys(tools).map((name) => ({ name })) };
  },
};

if (habits.includes('pingless')) methods.ping = never;
if (habits.includes('fatal') && isTroubled()) {
  console.error(`fatal: boom with ${process.env.API_KEY} through ${process.env.HTTPS_PROXY}`);
  process.exit(1);
}
if (habits.includes('installing')) {
  // It prints a line for each SIGUSR2, and is ready at SIGHUP.
  const keepAlive = setInterval(() => {}, 1000);
  const ready = new Promise((resolve) => process.on('SIGHUP', resolve));
  process.on('SIGUSR2', () => console.error('downloading'));
  console.error('begun');
  await ready;
  clearInterval(keepAlive);
}
// As the conformance repository's reference server does, it speaks both eras but asks questions only in a session.
if (habits.includes('both')) {
  methods['server/discover'] = () => ({ supportedVersions: ['2026-07-28'], capabilities: { tools: {} } });
  tools.ask = async (_, { capabilities, ask }) => {
    if (capabilities) throw fault(-32603, 'No session to ask in');
    return text(await ask({ roots: { method: 'roots/list' } }));
  };
}
serve('legacy', tools, methods);
