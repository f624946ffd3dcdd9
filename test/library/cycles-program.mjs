// Opens and closes instances, and prints how many of them are still in memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { createPinion } from '../../dist/index.cjs';

async function cycle() {
  const pinion = createPinion(JSON.parse(process.argv[2]));
  const { url } = await pinion.listen({ port: 0 });
  await (await fetch(`${url}/healthz`)).text();
  await pinion.call('bin__tcl_execute', { script: 'mcp::call shell_run {command true}' });
  await pinion.close();
  return new WeakRef(pinion);
}

const closed = [];
while (closed.length < 4) closed.push(await cycle());
for (let round = 0; round < 3; round++) {
  await sleep(100);
  globalThis.gc();
}
console.log(closed.filter((instance) => instance.deref()).length);
