// Uses every part of a Pinion, closes it while all are busy, and prints what the process holds before and after.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { createPinion } from '../../dist/index.cjs';

function holdings() {
  const threads = readdirSync('/proc/self/task');
  const descriptors = readdirSync('/proc/self/fd').flatMap((descriptor) => {
    try {
      return [
        {
          target: readlinkSync(`/proc/self/fd/${descriptor}`),
          info: readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'),
        },
      ];
    } catch {
      return [];
    }
  });
  return {
    children: threads.flatMap((id) => readFileSync(`/proc/self/task/${id}/children`, 'utf8').match(/\d+/g) ?? [])
      .length,
    workers: process.report.getReport().workers.length,
    watches: descriptors.flatMap(({ info }) => info.match(/^inotify/gm) ?? []).length,
    sockets: descriptors.filter(({ target }) => target.startsWith('socket:')).length,
  };
}

const before = holdings();
const pinion = createPinion(JSON.parse(process.argv[2]));
const { url } = await pinion.listen({ port: 0 });
await pinion.call('bin__tcl_execute', { script: 'mcp::call mcp__a__pid', session: 'kept' });
await pinion.call('shell_run', { command: 'setsid sleep 600 &' });
await pinion.call('search_files', { glob: '*' });
const running = [
  pinion.call('bin__tcl_execute', { script: 'while 1 {}' }),
  pinion.call('shell_run', { command: 'sleep 600', session: 'busy' }),
  pinion.call('mcp__a__wait'),
  pinion.call('mcp__mute__echo'),
];
console.log(url);

// The test opens connections of its own, and then ends the input.
for await (const _ of createInterface({ input: process.stdin }));
const during = holdings();
await pinion.close();
await Promise.all(running);
await new Promise((resolve) => setTimeout(() => setImmediate(resolve), 20));
const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
console.log(JSON.stringify({ before, during, after: holdings(), timers }));
