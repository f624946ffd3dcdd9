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

/** `order` makes two notes, and fails in between while `state.isBroken`. */
function shop(t, dataDir = scratch(), state = { notes: [], isBroken: true }) {
  const tool = (name, handler) => defineTool({ name, description: name, handler });
  const WAYS = {
    context: (args, context) => context.call('note', args),
    pinion: (args) => pinion.call('note', args),
    script: ({ id }, context) => context.call('bin__js_execute', { script: `await tools.note({id: '${id}'})` }),
    session: ({ id }, context) =>
      context.call('bin__js_execute', { script: `await tools.note({id: '${id}'})`, session: 's' }),
  };
  const pinion = createPinion({
    dataDir,
    drainS: 30,
    tools: [
      tool('note', ({ id }) => String(state.notes.push(id))),
      tool('order', async ({ id, way = 'context', failures = 0 }, context) => {
        const args = { id: `${id} reserved`, large: 2n ** 60n };
        const result = await WAYS[way](args, context);
        // A handler may do as it likes with both.
        args.id = `${id} paid`;
        result.content[0].text += '!';
        await state.pause?.();
        if (state.isBroken || state.notes.length <= failures) throw new Error('The till is closed.');
        await WAYS[way](args, context);
        return result;
      }),
    ],
  });
  t.after(pinion.close);
  const whole = async (script, more = {}) =>
    (await pinion.call('bin__js_execute', { script, ...more })).content.map(({ text }) => text).join('\n');
  const failures = {
    'an ordinary script': async (script) => /run_m\w+/.exec(await whole(script))?.[0],
    'a run': async (script) =>
      (await pinion.runs.wait((await pinion.runs.start('bin__js_execute', { script })).run)).run,
  };
  return { pinion, state, whole, failures };
}

for (const kind of ['an ordinary script', 'a run']) {
  test(`resume does not repeat the calls that a failed handler had made: ${kind}`, async (t) => {
    const { state, whole, failures } = shop(t);
    for (const way of ['context', 'pinion', 'script', 'session']) {
      Object.assign(state, { notes: [], isBroken: true });
      const script = `return await tools.order({id: crypto.randomUUID(), way: '${way}'});`;
      const resume = await failures[kind](script);
      assert.match(await whole(script, { resume }), /The till is closed/);
      state.isBroken = false;
      assert.match(await whole(script, { resume }), /^[^!]*!\n/);
      assert.match(await whole(script, { resume }), /1 call was answered/);
      const [id] = state.notes[0].split(' ');
      assert.deepEqual(state.notes, [`${id} reserved`, `${id} paid`], way);
    }
  });

  test(`a handler may be given other arguments, or have been tried twice: ${kind}`, async (t) => {
    const { state, whole, failures } = shop(t);
    state.isBroken = false;
    const order = (failures) => `await tools.order({id, failures: ${failures}})`;
    const start = 'const id = Math.random();';
    const resume = await failures[kind](start + order(9));
    await whole(start + order(0), { resume });
    assert.equal(state.notes.length, 2);

    state.notes = [];
    const retried = `${start} try { ${order(1)} } catch { ${order(1)} }`;
    const later = { resume: await failures[kind](`${retried} oops();`) };
    await whole(`${retried} await tools.note({id: 'new'});`, later);
    assert.deepEqual(state.notes.slice(3), ['new']);
  });
}

test('a handler that is at work when its program closes can still make its calls', async (t) => {
  const dataDir = scratch();
  const { pinion, state } = shop(t, dataDir);
  let release;
  Object.assign(state, { isBroken: false, pause: () => new Promise((resolve) => (release = resolve)) });
  const { run } = await pinion.runs.start('bin__js_execute', {
    script: "await tools.order({id: 'a', way: 'script'});",
  });
  await eventually(() => release);
  const closing = pinion.close();
  await assert.rejects(pinion.runs.get(run), /closed/);
  release();
  await closing;
  assert.equal((await shop(t, dataDir, state).pinion.runs.wait(run)).status, 'done');
  assert.deepEqual(state.notes, ['a reserved', 'a paid']);
});

test("a handler's call in doubt is not made again, and its arguments are not shown", async (t) => {
  const notes = [];
  const note = ({ id }, { signal }) => {
    notes.push(id);
    return new Promise((_, reject) => signal.addEventListener('abort', () => reject(new Error('Stopped.'))));
  };
  const order = async (_, context) => {
    context.call('note', { id: 'secret' }).catch(() => {});
    await eventually(() => notes.length > 0);
    throw new Error('The till is closed.');
  };
  const tools = Object.entries({ note, order }).map(([name, handler]) =>
    defineTool({ name, description: name, handler }),
  );
  const pinion = createPinion({ dataDir: scratch(), tools });
  t.after(pinion.close);
  const { run } = await pinion.runs.start('bin__js_execute', { script: 'await tools.order({});' });
  for (const attempt of [() => ({ run }), () => pinion.runs.resume(run)]) {
    const text = JSON.stringify((await pinion.runs.wait((await attempt()).run)).result);
    assert.match(text, /In doubt.*a tool that a program's tool called/);
    assert.doesNotMatch(text, /secret/);
  }
  assert.deepEqual(notes, ['secret']);
});

test("a handler's pinion.call outlives the run", async (t) => {
  const notes = [];
  let release;
  const gate = new Promise((resolve) => (release = resolve));
  const script = "await tools.note({id: 'first'}); await tools.note({id: 'late'});";
  const handlers = {
    note: ({ id }) => gate.then(() => String(notes.push(id))),
    begin() {
      void pinion.call('bin__js_execute', { script });
      return 'begun';
    },
  };
  const tools = Object.entries(handlers).map(([name, handler]) => defineTool({ name, description: name, handler }));
  const pinion = createPinion({ dataDir: scratch(), tools });
  t.after(pinion.close);
  const { run } = await pinion.runs.start('bin__js_execute', { script: 'await tools.begin({});' });
  assert.equal((await pinion.runs.wait(run)).status, 'done');
  release();
  await eventually(() => notes.length === 2);
  assert.deepEqual(notes, ['first', 'late']);
});
