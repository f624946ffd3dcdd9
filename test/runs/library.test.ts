import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPinion, defineTool } from '../../dist/index.cjs';
import { eventually, scratch } from '../support/processes.ts';

function program(t, dataDir, handler) {
  const pinion = createPinion({
    dataDir,
    drainS: 30,
    tools: [defineTool({ name: 'note', description: 'Notes', handler })],
  });
  t.after(pinion.close);
  return pinion;
}

test("a program's run of its own tools goes on in its next instance, and can be resumed", async (t) => {
  const dataDir = scratch();
  const notes = [];
  let release;
  const first = program(
    t,
    dataDir,
    ({ id }) =>
      new Promise((resolve) => {
        notes.push(id);
        release = () => resolve('noted');
      }),
  );
  const script = 'await tools.note({id: 1}); await tools.note({id: 2});';
  const { run, status } = await first.runs.start('bin__js_execute', { script: `${script} oops();` });
  assert.equal(status, 'running');
  await eventually(() => release);
  const waiting = first.runs.wait(run);
  const closing = first.close();
  assert.equal((await waiting).status, 'running');
  release();
  await closing;
  await assert.rejects(first.runs.get(run), /closed/);

  const helper = createPinion({ dataDir });
  assert.match((await helper.runs.wait(run, 700)).reason, /only in a Pinion with the tools note/);
  await helper.close();

  const second = program(t, dataDir, ({ id }) => String(notes.push(id)));
  assert.equal((await second.runs.wait(run)).status, 'failed');
  const mended = await second.runs.resume(run, `${script} return 'mended';`);
  assert.equal((await second.runs.wait(mended.run)).result.content[0].text, 'mended');
  assert.deepEqual(notes, [1, 2]);
  assert.deepEqual(
    (await second.runs.list()).map((each) => each.status),
    ['done', 'failed'],
  );
  await assert.rejects(second.runs.get('run_0'), /There is no run/);
  for (const mistake of [() => second.runs.wait(mended), () => second.runs.start(), () => second.schedules.remove()])
    await assert.rejects(mistake, /must be a string/);
  await assert.rejects(second.runs.start('note', 'x'), /must be an object/);
  await assert.rejects(second.runs.start('nothing'), /Unknown tool/);
  await assert.rejects(second.runs.start('note', {}, { timeoutMs: 0 }), /30 days/);
});

test('a run of one call is cancelled through its signal', async (t) => {
  let isCalled = false;
  const pinion = program(
    t,
    scratch(),
    (_, { signal }) =>
      new Promise((resolve) => {
        isCalled = true;
        signal.addEventListener('abort', () => resolve('stopped'));
      }),
  );
  const { run } = await pinion.runs.start('note');
  await eventually(() => isCalled);
  const { status, result } = await pinion.runs.cancel(run);
  assert.equal(status, 'cancelled');
  assert.match(result.content.at(-1).text, /^In doubt.*\nnote \{/);
});
