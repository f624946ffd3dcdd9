import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArguments } from '../../src/cli/arguments.ts';
import { serve, serveStdio } from '../../src/cli/commands/serve.ts';
import { PINION } from '../../src/compat/presets.ts';
import { loadSettings } from '../../src/config/settings.ts';
import { textResult } from '../../src/core/result.ts';

const states = new Map();

const tool = (name, handler, more = {}) => ({
  name,
  description: name,
  inputSchema: { type: 'object' },
  right: 'basic',
  handler,
  ...more,
});
const ok = () => textResult('ok');
const mirrored = (type, header) => ({ type, 'x-mcp-header': header });

const fixtureTools = (registry) => [
  ...['gateway', 'shell', 'admin'].map((right) => tool(`needs_${right}`, ok, { right })),
  tool('add_tools', ({ prefix, count = 1, right = 'basic' }) => {
    registry.add(Array.from({ length: count }, (_, index) => tool(`${prefix}${index}`, ok, { right })));
    return ok();
  }),
  tool('report', async (_, context) => {
    context.log('debug', 'fixture', 'small');
    context.log('error', 'fixture', 'big');
    for (const done of [1, 2, 2, 1, 3]) context.progress(done, `step ${done}`);
    await sleep(1);
    setTimeout(() => context.progress(4), 1);
    return ok();
  }),
  tool('hold', async ({ key }, context) => {
    states.set(key, 'running');
    await once(context.signal, 'abort');
    states.set(key, 'cancelled');
    return ok();
  }),
  tool('state', ({ key }) => textResult(states.get(key) ?? 'unknown')),
  tool('flood', async ({ key, megabytes, thenWaitMs = 0 }, context) => {
    for (let done = 1; done <= megabytes; done++) context.progress(done, 'x'.repeat(2 ** 20));
    states.set(key, 'sent');
    context.signal.addEventListener('abort', () => states.set(key, 'cancelled'));
    await sleep(thenWaitMs);
    return ok();
  }),
  tool('throws', () => {
    throw new Error('at once');
  }),
  tool('rejects', () => Promise.reject(new Error('later'))),
  tool('mirrors', ok, {
    inputSchema: {
      type: 'object',
      properties: {
        region: mirrored('string', 'Region'),
        deep: { type: 'object', properties: { count: mirrored('integer', 'Count'), dry: mirrored('boolean', 'Dry') } },
      },
    },
  }),
];

const { flags, words } = parseArguments(process.argv.slice(2));
const preset = { ...PINION, prepare: async ({ registry }) => registry.add(fixtureTools(registry)) };
const invocation = { flags, words: [], preset, settings: await loadSettings(flags, process.env) };
process.exit(await (words[0] === 'serve' ? serve : serveStdio)(invocation));
