// Runs Pinion under load and faults, on loopback. A wrong reply ends the run, and a missed target fails it.
import { parseArgs } from 'node:util';
import { loadUws } from '../../src/transport/http/uws-binding.ts';
import { capacity } from './capacity.ts';
import { cluster } from './cluster/cluster.ts';
import { kills } from './kills.ts';
import { limits } from './limits.ts';
import { mixed } from './mixed.ts';
import { runs } from './runs/runs.ts';
import { sharing } from './sharing.ts';

const { values } = parseArgs({
  options: {
    short: { type: 'boolean', default: false },
    seed: { type: 'string', default: '1' },
    hogs: { type: 'string', default: '' },
    engine: { type: 'string', default: '' },
    only: { type: 'string', default: '' },
  },
});
const everyEngine = loadUws() ? ['uws', 'node'] : ['node'];
const plan = {
  hogs: new RegExp(values.hogs),
  short: values.short,
  seed: Number(values.seed) || 1,
  engines: values.engine ? [values.engine] : everyEngine,
};

for (const [name, part] of Object.entries({ limits, capacity, sharing, kills, runs, cluster, mixed })) {
  if (!new RegExp(values.only).test(name)) continue;
  console.log(name);
  await part(plan);
}
