// A run's value past the output limit is stored with the run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bearer } from '../support/http.ts';
import { eventually } from '../support/processes.ts';
import { runsAt, site } from './site.ts';

const LIMIT = '--tcl-output-kb=8';
const idIn = ({ text }) => /result_\w+/.exec(text)[0];
const lengthAt = (server, id) => server.text('bin__js_execute', { script: `(await mcp.result('${id}')).length` });

test('it opens on another instance and after a restart, until the run is deleted', async (t) => {
  const here = site(t);
  const [first, other] = await Promise.all([here.serve([LIMIT]), here.serve([LIMIT])]);
  const js = await first.end(await first.js("return 'é\"\\n'.repeat(10_000)"));
  const tcl = await first.end(await first.start('bin__tcl_execute', { script: 'string repeat x 20000' }));
  assert.match(js.text, /output limit.*for as long as the run/s);
  assert.equal(await lengthAt(other, idIn(js)), '30000');
  await Promise.all([first.stop(), other.stop()]);

  here.edit(js.run, { updated_at: new Date(0).toISOString() });
  const second = await here.serve([LIMIT]);
  assert.equal(await second.text('bin__tcl_execute', { script: `string length [mcp::result ${idIn(tcl)}]` }), '20000');
  assert.match(await lengthAt(second, idIn(tcl).replace(/.{8}$/, '00000000')), /has no result/);
  await eventually(async () => /There is no run/.test(await lengthAt(second, idIn(js))));
});

test("a called script's value opens within the run, also after a restart", async (t) => {
  const here = site(t);
  const first = await here.serve([LIMIT]);
  const run = await first.js(`
    const id = await tools.bin__js_execute({script: '"x".repeat(20000)'}).catch((e) => /result_\\w+/.exec(e.message)[0]);
    const before = (await mcp.result(id)).length;
    await tools.mcp__s__put({id: 1, until: ${here.gate}});
    return before + (await mcp.result(id)).length;`);
  await here.called('put 1');
  await first.stop();
  here.openGate();
  assert.match((await (await here.serve([LIMIT])).end(run)).text, /^40000/);
});

test('only those who may see the run can open it', async (t) => {
  const server = await site(t).serve([LIMIT], { env: { PINION_TOKEN: 'owner' } });
  const owner = runsAt(server, bearer('owner'));
  const id = idIn(await owner.end(await owner.js("'x'.repeat(20_000)")));
  assert.equal(await lengthAt(owner, id), '20000');
  assert.match(await lengthAt(server, id), /There is no run/);
});

test("it counts against the journal's limit", async (t) => {
  const server = await site(t).serve([LIMIT, '--run-journal-mb=1']);
  assert.match((await server.end(await server.js("'x'.repeat(2 ** 20)"))).text, /raise --run-journal-mb/);
});
