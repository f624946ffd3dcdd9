// A mended script may draw less than the one that failed. No new write may get a value that an earlier one has used.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { site, sleeping } from './site.ts';

const write = (id) => `await tools.mcp__s__write({id: ${id}});`;
const tclWrite = (id) => `mcp::call mcp__s__write [list id ${id}];`;
const JS = { tool: 'bin__js_execute', write, quote: (id) => `'${id}'`, pause: sleeping(3), fail: 'oops();' };
const TCL = { tool: 'bin__tcl_execute', write: tclWrite, quote: (id) => id, pause: 'after 3;', fail: 'oops' };
/** Tcl blocks for a call inside a C function. */
const BLOCKING = { ...TCL, write: (id) => `lsort -command {apply {{a b} {${tclWrite(id)} return 0}}} {1 2};` };
const DRAWS = [
  [JS, 'crypto.randomUUID().slice(0, 13)'],
  [JS, "crypto.getRandomValues(new Uint8Array(8)).join('-')"],
  [JS, 'Math.random().toString(36)'],
  [JS, "'t' + Date.now()"],
  [TCL, 'r[expr {rand()}]'],
  [TCL, 't[clock microseconds]'],
  [BLOCKING, 'r[expr {rand()}]'],
];

const whole = async (server, script, more = {}, tool = JS.tool) =>
  (await server.result(tool, { script, ...more })).content.map(({ text }) => text).join('\n');
const FAILURES = {
  'a run': async (server, script, tool = JS.tool) => (await server.end(await server.start(tool, { script }))).run,
  'an ordinary script': async (server, script, tool) => /run_m\w+/.exec(await whole(server, script, {}, tool))[0],
};
const ids = (here) => here.calls().map((line) => line.split(' ')[1]);
const assertDistinct = (here, count, message) =>
  assert.deepEqual([ids(here).length, new Set(ids(here)).size], [count, count], message);

describe('resume with fewer draws', { concurrency: 3 }, () => {
  for (const [kind, failed] of Object.entries(FAILURES)) {
    test(`a draw is replaced by its value, in a second attempt and a third: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      for (const [index, [{ tool, write, quote, pause, fail }, draw]] of DRAWS.entries()) {
        const drawn = pause + write(draw);
        const resume = await failed(server, drawn + fail, tool);
        const again = (script) => whole(server, script, { resume }, tool);
        const first = write(quote(ids(here).at(-1)));
        assert.match(await again(first + drawn + fail), /^1 call was answered/m, draw);
        const second = write(quote(ids(here).at(-1)));
        assert.match(await again(first + drawn + drawn + fail), /^2 calls were answered/m, draw);
        assert.match(await again(drawn + second + drawn + drawn), /^3 calls were answered/m, draw);
        assertDistinct(here, 4 * (index + 1), draw);
      }
    });

    test(`a UUID is replaced by its value, and the next is drawn before any call: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      const script = (first) => `const a = ${first}, b = crypto.randomUUID(); ${write('a')}`;
      const resume = await failed(server, `${script('crypto.randomUUID()')} oops();`);
      const [used] = ids(here);
      assert.match(await whole(server, `${script(`'${used}'`)} ${write('b')} oops();`, { resume }), /1 call was/);
      const naming = `${script('crypto.randomUUID()')} ${write('b')} await tools.mcp__s__erase({id: '${used}'});`;
      assert.match(await whole(server, naming, { resume }), /2 calls were/);
      assert.deepEqual(here.calls(), [`write ${used}`, `write ${ids(here)[1]}`, `erase ${used}`]);
      assert.notEqual(ids(here)[1], used);
    });

    test(`a retry loop with jitter is answered at its first try, and the rest goes on: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      const retried = `const id = Math.random();
        for (let tries = 0; ; tries++) {
          try { await tools.mcp__s__write({id, failures: 2}); break; } catch { ${sleeping('Math.random() * 3')} }
        }`;
      const script = retried + write('Math.random()');
      const resume = await failed(server, `${script} oops();`);
      assert.match(await whole(server, `${script} ${write('Math.random()')} return 'ok';`, { resume }), /^ok\n2 calls/);
      assert.deepEqual([ids(here).length, new Set(ids(here)).size], [5, 3]);
    });

    test(`an id that went to a nested script is not drawn again: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      for (const [index, end] of ['', 'oops();'].entries()) {
        const nested = (id) =>
          `await tools.bin__js_execute({script: \`${write(`'\${${id}}'`)} ${end}\`}).catch(() => {});`;
        const resume = await failed(server, `${nested('Math.random()')} oops();`);
        await whole(server, nested(ids(here).at(-1)) + write('String(Math.random())'), { resume });
        assertDistinct(here, 2 * (index + 1));
      }
    });

    test(`calls side by side keep their values, in whichever order they are answered: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      const each = `await tools.mcp__s__read({id: n}); ${write('Math.random() + crypto.randomUUID()')}`;
      const script = `await Promise.all(Array.from({length: 30}, async (_, n) => { ${each} }));`;
      const resume = await failed(server, `${script} oops();`);
      assert.match(await whole(server, script + write('Math.random()'), { resume }), /60 calls were answered/);
      assertDistinct(here, 61);
    });
  }

  test('a run skips the same values when it is replayed', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const drawn = write('Math.random() + crypto.randomUUID().slice(0, 8) + Date.now()');
    const resume = await FAILURES['a run'](first, `${drawn} ${drawn} oops();`);
    const held = `await tools.mcp__s__put({id: 'held', until: ${here.gate}});`;
    const script = write(`'${ids(here)[0]}'`) + drawn + drawn + held + drawn;
    const run = await first.js(`${script} oops();`, { resume });
    await here.called('put held');
    await first.stop();
    here.openGate();
    const second = await here.serve();
    assert.match((await second.end(run)).text, /oops/);
    assert.match(await whole(second, script, { resume }), /5 calls were answered/);
    const writes = here.calls().filter((line) => line.startsWith('write'));
    assert.deepEqual([writes.length, new Set(writes).size], [4, 4]);
  });
});
