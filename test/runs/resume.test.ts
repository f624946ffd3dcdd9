// Resuming more than once, and after something has changed. The plain cases are in test/scripting/failures.test.ts.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { bearer } from '../support/http.ts';
import { eventually, scratch } from '../support/processes.ts';
import { runsAt, site, sleeping } from './site.ts';

const write = (id, more = '') => `await tools.mcp__s__write({id: ${id}, ${more}});`;
const whole = async (server, script, more = {}) =>
  (await server.result('bin__js_execute', { script, ...more })).content.map(({ text }) => text).join('\n');

const FAILURES = {
  'a run': async (server, script) => (await server.end(await server.js(script))).run,
  'an ordinary script': async (server, script) => /run_m\w+/.exec(await whole(server, script))[0],
};

describe('resume', { concurrency: 3 }, () => {
  for (const [kind, fail] of Object.entries(FAILURES)) {
    test(`the first id covers every later attempt, and one attempt goes at a time: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      const resume = await fail(server, `${write(1)} oops();`);
      assert.match(await whole(server, 'a syntax error', { resume }), /SyntaxError/);
      assert.match(await whole(server, `${write(1)} ${write(2)} oops();`, { resume }), /oops.*^1 call was answered/ms);
      const mended = `${write(1)} ${write(2)} ${write(3, `until: ${here.gate}`)} return 'ok';`;
      const attempts = Array.from({ length: 3 }, () => whole(server, mended, { resume }));
      await here.called('write 3');
      assert.match(await Promise.race(attempts), /nothing was run/i);
      here.openGate();
      await Promise.all(attempts);
      assert.match(await whole(server, mended, { resume }), /^ok\n3 calls were answered/);

      const longer = `${write(1)} ${write(4)}`;
      const { run } = await server.end(await server.js(longer, { resume }));
      assert.match(await whole(server, longer, { resume }), new RegExp(`2 calls were answered|resumed as ${run}`));
      assert.deepEqual(here.calls(), ['write 1', 'write 2', 'write 3', 'write 4']);
    });

    test(`a write whose id is derived from the clock or randomness is answered: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      const ids = [
        'Math.random().toString(36).slice(2)',
        'crypto.randomUUID().slice(0, 8)',
        "crypto.getRandomValues(new Uint8Array(6)).join('')",
        "'k' + Date.now().toString(36) + made++",
      ];
      const round = `${ids.map((id) => write(id)).join('')} ${sleeping(2)}`;
      // The large text moves the script to a worker.
      const script = (rounds) => `let made = 0; ${round} const large = 'x'.repeat(4e6); ${round.repeat(rounds)}`;
      const resume = await fail(server, `${script(1)} oops();`);
      assert.match(await whole(server, 'oops();', { resume }), /0 calls were answered/);
      assert.match(await whole(server, `${script(2)} oops();`, { resume }), /8 calls were answered/);
      assert.match(await whole(server, script(3), { resume }), /12 calls were answered/);
      assert.deepEqual([here.calls().length, new Set(here.calls()).size], [16, 16]);
    });

    test(`a changed script neither repeats a write with a drawn id, nor takes its id: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      const stops = async (script, resume) =>
        assert.match(await whole(server, script, { resume }), /stopped.*put new or changed calls after them/);
      for (const id of ['crypto.randomUUID()', 'Math.random()', 'Date.now()']) {
        const put = `await tools.mcp__s__put({id: ${id}});`;
        const resume = await fail(server, `${write(id)} oops();`);
        for (let tries = 0; tries < 2; tries++) await stops(write(id, 'more: 1'), resume);
        if (id !== 'Date.now()') await stops(put + write(id), resume);
        assert.match(await whole(server, write(id) + put, { resume }), /1 call was answered/);
      }
      await stops(write('performance.now() + 0.5'), await fail(server, `${write('performance.now()')} oops();`));
      assert.equal(new Set(here.calls().map((line) => line.split(' ')[1])).size, 7);
      assert.equal(here.calls().length, 7);
    });

    test(`what was drawn after the last write is drawn afresh: ${kind}`, async (t) => {
      const server = await site(t).serve();
      const script = `${write('Date.now()')} const now = Date.now(); await tools.mcp__s__read({id: 1});`;
      const resume = await fail(server, `${script} oops();`);
      const before = Date.now();
      assert.match(await whole(server, `${script} return now >= ${before};`, { resume }), /^true\n2 calls were/);
    });

    test(`a refused write keeps its place, and each nested script its own values: ${kind}`, async (t) => {
      const here = site(t, { policy: [{ tool: 'mcp__s__put', action: 'deny' }] });
      const server = await here.serve();
      const inner = write('Math.random()');
      const nested = (end) => `await tools.bin__js_execute({script: ${JSON.stringify(inner + end)}}).catch(() => {});`;
      const script = `await tools.mcp__s__put({id: Math.random()}).catch(() => {}); ${nested('').repeat(2)} ${nested('oops();').repeat(2)}`;
      const resume = await fail(server, `${script} oops();`);
      assert.match(await whole(server, `${script} ${nested('')} return 'ok';`, { resume }), /^ok\n/);
      assert.deepEqual([here.calls().length, new Set(here.calls()).size], [5, 5]);
    });

    test(`after a new write a read is made afresh, unless an earlier write needs its answer: ${kind}`, async (t) => {
      const here = site(t);
      const server = await here.serve();
      const read = (id) => `await tools.mcp__s__read({id: ${id}});`;
      const nested = `await tools.bin__js_execute({script: '${read(4)}'});`;
      const script = read(1) + write(2) + read(3) + nested;
      const resume = await fail(server, `${script} oops();`);
      await whole(server, `${write(0)} ${script} oops();`, { resume });
      await whole(server, `${write(0)} ${script} ${read(3)}`, { resume });
      const first = ['read 1', 'write 2', 'read 3', 'read 4'];
      assert.deepEqual(here.calls(), [...first, 'write 0', 'read 3', 'read 4', 'read 3']);
    });
  }

  test('Tcl gets its random numbers and times again, also where it blocks for a call', async (t) => {
    const here = site(t);
    const server = await here.serve();
    const tcl = async (script, more = {}) =>
      (await server.result('bin__tcl_execute', { script, ...more })).content.map(({ text }) => text).join('\n');
    const call = 'mcp::call mcp__s__write [list id [expr {int(rand() * 1e6)}][expr {[clock microseconds] % 1000000}]]';
    const script = `${call}; after 2; lsort -command {apply {{a b} {${call}; return 0}}} {1 2}; ${call};`;
    const [resume] = /run_m\w+/.exec(await tcl(`${script} oops`));
    assert.match(await tcl(script + call, { resume }), /3 calls were answered/);
    assert.deepEqual([here.calls().length, new Set(here.calls()).size], [4, 4]);
  });

  test('past the limit on readings of the clock, a write with a later one stops the script', async (t) => {
    const here = site(t);
    const server = await here.serve();
    const script = `for (let n = 0; n < 10_000; n++) Date.now(); ${write('Date.now()')}`;
    const resume = await FAILURES['an ordinary script'](server, `${script} ${sleeping(2)} oops();`);
    assert.match(await whole(server, script, { resume }), /stopped.*matches no earlier call/);
    assert.equal(here.calls().length, 1);
  });

  test('a resumed run has the same values after a restart', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const drawn = write('crypto.randomUUID() + Math.random() + Date.now()');
    const resume = await FAILURES['a run'](first, `${drawn} oops();`);
    const script = `${drawn} ${drawn} await tools.mcp__s__put({id: 2, until: ${here.gate}}); ${drawn}`;
    const run = await first.js(`${script} oops();`, { resume });
    await here.called('put 2');
    await first.stop();
    here.openGate();
    const second = await here.serve();
    assert.match((await second.end(run)).text, /oops/);
    assert.match(await whole(second, script, { resume }), /4 calls were answered/);
    const writes = here.calls().filter((line) => line.startsWith('write'));
    assert.deepEqual([writes.length, new Set(writes).size], [3, 3]);
  });

  test('a run that resumes an ordinary script has its calls from the moment that it is stored', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const resume = await FAILURES['an ordinary script'](first, `${write(1)} oops();`);
    const run = await first.js(`${write(1)} await tools.mcp__s__put({id: 2, until: ${here.gate}});`, { resume });
    await first.stop();
    here.openGate();
    assert.match((await (await here.serve()).end(run)).text, /1 call was answered/);
    assert.deepEqual([...new Set(here.calls())], ['write 1', 'put 2']);
  });

  test('a look at whether a write in doubt took effect is not answered from before it', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const [read, create] = ['await tools.mcp__s__read({id: 1});', write(2, `until: ${here.gate}`)];
    const resume = await first.js(read + create);
    await here.called('write 2');
    await first.text('bin__run_cancel', { run: resume });
    assert.match(await whole(first, `try { ${create} } catch { ${read} }`, { resume }), /Still in doubt/);
    assert.deepEqual(here.calls(), ['read 1', 'write 2', 'read 1']);
  });

  test('a failure that leaves a write in doubt says that the mended script must catch that', async (t) => {
    const here = site(t);
    const server = await here.serve();
    assert.doesNotMatch(await whole(server, `${write(1)} oops();`), /inDoubt/);
    const script = `tools.mcp__s__write({id: 2, until: ${here.gate}}); ${write(3)} oops();`;
    assert.match(await whole(server, script), /1 in doubt.*catch inDoubt/s);
  });

  test('the result counts the earlier writes that no call matched', async (t) => {
    const server = await site(t).serve();
    const resume = await FAILURES['an ordinary script'](server, `${write(1)} oops();`);
    assert.match(await whole(server, write(2), { resume }), /no call matched: 1\./);
  });

  test('a short command offers no id, since it would end with the command', (t) => {
    const { stderr } = site(t).cli('run', 'js_execute', `script=${write(1)} oops();`);
    assert.match(stderr, /1 succeeded/);
    assert.doesNotMatch(stderr, /resume/);
  });

  test('an attempt that was cancelled before it began hides no earlier write', async (t) => {
    const here = site(t);
    const args = (script, more = {}) => JSON.stringify({ script, background: true, ...more });
    const store = (...given) => /run_\w+/.exec(here.cli('run', 'js_execute', args(...given)).stdout)[0];
    const first = store(`${write(1)} oops();`);
    const server = await here.serve();
    await eventually(() => here.record(first).status === 'failed');
    await server.stop();
    const second = store(write(1), { resume: first });
    here.cli('runs', 'cancel', second);
    const resume = (id) => here.cli('run', 'js_execute', JSON.stringify({ script: write(1), resume: id }));
    const refused = resume(second);
    assert.match(refused.stdout + refused.stderr, new RegExp(`Resume ${first} instead`));
    assert.match(resume(first).stdout, /1 call was answered/);
    assert.deepEqual(here.calls(), ['write 1']);
  });

  test("a call is known again under a server's new prefix, a saved tool's new version, and new grants", async (t) => {
    const here = site(t);
    const start = async () => {
      const server = await here.serve(['--privileged'], { env: { PINION_TOKEN: 'owner' } });
      return Object.assign(server, runsAt(server, bearer('owner')));
    };
    const first = await start();
    const save = async (name, version, script, more = {}) => {
      const tool = { user: 'a', package: 'b', name, version, description: '', script, language: 'js', ...more };
      const saved = await first.result('sbin__tcl_tool_add', tool);
      assert.ok(!saved.isError, saved.content[0].text);
    };
    await save('whole', '1.0', write(1, 'key: Math.random()'));
    await save('half', '1.0', `${write(2)} throw new Error('no');`);
    const both = 'await tools.user__a__b__whole({}); await tools.user__a__b__half({});';
    const { run: resume } = await first.end(await first.js(write(0) + both));
    await save('whole', '2.0', write(1, 'key: Math.random()'));
    await save('half', '2.0', write(2), { grants: ['mcp__s__*'] });
    assert.match(await whole(first, both, { resume }), /1 call was answered.*besides a saved tool's own/);
    await first.stop();
    const { mcpServers } = JSON.parse(readFileSync(join(here.home, 'config.json'), 'utf8'));
    here.configure({ mcpServers: { s: { ...mcpServers.s, prefix: 'new_' } } });
    assert.match(await whole(await start(), 'await tools.new_write({id: 0})', { resume }), /1 call was answered/);
    assert.deepEqual(here.calls(), ['write 0', 'write 1', 'write 2']);
  });

  test('a command that is answered from the journal does not stand for a shell that is gone', async (t) => {
    const here = site(t);
    const root = scratch();
    const flags = ['--shell', '--sandbox=off', `--filesystem-root=${root}`, '--anonymous=basic,shell'];
    const first = await here.serve(flags);
    const move = "await tools.shell_run({command: 'mkdir inner; cd inner'});";
    const close = 'await tools.shell_close({});';
    const pwd = (mark) => `return (await tools.shell_run({command: 'pwd # ${mark}'})).cwd;`;
    const { run: resume } = await first.end(await first.js(`${move} oops();`));
    assert.match(await whole(first, move + pwd(1), { resume }), /^\S+\/inner\n/);
    const back = "await tools.shell_run({command: 'cd ..'});";
    const ordinary = { resume: await FAILURES['an ordinary script'](first, `${back} oops();`) };
    assert.match(await whole(first, `${back} oops();`, ordinary), /1 call was answered/);
    await first.text('shell_close');
    assert.match(await whole(first, back + pwd(1), ordinary), /stopped.*a shell that has ended/);
    await first.stop();
    const second = await here.serve(flags);
    for (const script of [move, close + move])
      assert.match(await whole(second, script + pwd(2), { resume }), /The shell session "default" has ended/);
    assert.ok((await whole(second, move + close + pwd(2), { resume })).startsWith(`${root}\n`));
  });
});
