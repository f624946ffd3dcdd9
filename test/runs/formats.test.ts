// Runs that earlier releases left half-way, as keep-format.ts wrote them. Every later release must finish them exactly.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer } from '../support/http.ts';
import { DAY_MS, runsAt, site } from './site.ts';

for (const name of readdirSync(import.meta.dirname).filter((each) => each.startsWith('format-'))) {
  test(`the runs of an earlier release go on, in both languages: ${name}`, async (t) => {
    const here = site(t, { policy: [{ tool: 'mcp__s__erase', when: { id: 'asked' }, action: 'ask' }] });
    cpSync(join(import.meta.dirname, name), here.folder, { recursive: true });
    const read = (path) => JSON.parse(readFileSync(join(here.folder, path), 'utf8'));
    const { runs, js, tcl, approval } = read('expected.json');
    const [updated_at, expires_at] = [0, DAY_MS].map((ms) => new Date(Date.now() + ms).toISOString());
    for (const run of Object.values(runs)) {
      const place = { ...here.record(run).place, config: join(here.home, 'config.json') };
      here.edit(run, { place, updated_at, expires_at });
    }
    const approvalPath = `run-approvals/${approval}.json`;
    writeFileSync(join(here.folder, approvalPath), JSON.stringify({ ...read(approvalPath), expires_at }));
    here.openGate();
    const owner = runsAt(await here.serve(['--privileged'], { env: { PINION_TOKEN: 'owner' } }), bearer('owner'));

    const [printed, sent, inDoubt, ...remark] = (await owner.end(runs.js)).text.split('\n');
    assert.deepEqual([printed, sent, inDoubt], ['printed', js, 'true']);
    assert.match(remark.at(-1), /^mcp__s__erase \{"id":"js"/);
    assert.equal((await owner.end(runs.tcl)).text, `printed\n${tcl}`);
    assert.equal((await here.approvals.answer('approve')).id, approval);
    assert.equal((await owner.end(runs.asking)).text, 'erase asked');
    assert.match((await owner.end(runs.failed)).text, /oops/);
    const script = "for (const id of ['once', 'more', 'new']) await tools.mcp__s__write({id});";
    assert.equal((await owner.end(await owner.js(script, { resume: runs.failed }))).status, 'done');
    assert.deepEqual(here.calls().sort(), ['erase asked', js, tcl, 'write new']);
  });
}
