import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { StdioCaller } from '../support/callers.ts';
import { metricsOf } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { eventually, PINION, scratch } from '../support/processes.ts';
import { DAY_MS, FOR_HOURS, runsBy, site, sleeping } from './site.ts';

const threeWrites = (gate, second = 'write') => `
  await tools.mcp__s__write({id: 1});
  const second = await tools.mcp__s__${second}({id: 2, until: ${gate}}).catch((error) => 'doubt ' + error.inDoubt);
  await tools.mcp__s__write({id: 3});
  return second;`;

function overStdio(t, here) {
  const host = new StdioCaller([...PINION, ...here.flags]);
  t.after(() => host.close());
  return Object.assign(
    host.server,
    runsBy(async (name, args) => (await host.ask(toolCall(name, args))).result),
  );
}

describe('runs', { concurrency: 3 }, () => {
  test('a script in either language, or one call, goes on in the background and gives what the call would have', async (t) => {
    const here = site(t);
    const server = await here.serve();
    const calls = [
      ['bin__js_execute', { script: 'console.log("a"); return await tools.mcp__s__write({id: 1})' }],
      ['bin__tcl_execute', { script: 'puts a; mcp::call mcp__s__write {id 2}' }],
      ['bin__exec_tool', { tool_path: 'mcp__s__write', params: { id: 3 } }],
      ['bin__exec_tool', { tool_path: 'mcp__s__read', params: { id: 4, size: 300_000 } }],
    ];
    for (const [tool, args] of calls) {
      const run = await server.start(tool, args);
      assert.match(run, /^run_/);
      assert.deepEqual(await server.end(run), { run, status: 'done', text: await server.text(tool, args) });
    }
    const failed = await server.end(await server.js('throw new Error("no")'));
    assert.equal(failed.status, 'failed');
    assert.match(failed.text, /^Error at line 1: .*no/);
    assert.match(await server.text('bin__exec_tool', { tool_path: 'nothing', background: true }), /Unknown tool/);
    assert.match(await server.text('bin__run_wait', { run: 'run_../x' }), /There is no run/);
    for (const path of readdirSync(here.folder, { recursive: true }).filter((each) => each.includes('run_'))) {
      assert.equal(statSync(join(here.folder, path)).mode & 0o077, 0, `${path} is private`);
    }
  });

  test('with no runs, nothing of them is stored', async (t) => {
    const here = site(t);
    const server = await here.serve();
    await server.text('bin__js_execute', { script: 'return await tools.mcp__s__write({id: 1})' });
    assert.doesNotMatch(await metricsOf(server), /pinion_runs/);
    assert.ok(!existsSync(join(here.folder, 'runs')) && !existsSync(join(here.folder, 'leases')));
  });

  test('after kill -9 a write in doubt is not made again, and the result names it though the script caught it', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const run = await first.js(threeWrites(here.gate));
    const plain = await first.start('bin__exec_tool', {
      tool_path: 'mcp__s__erase',
      params: { id: 9, until: JSON.parse(here.gate) },
    });
    await here.called('write 2');
    await here.called('erase 9');
    await first.stop();
    const second = await here.serve();
    const { status, text } = await second.end(run);
    assert.equal(status, 'done');
    assert.match(text, /^doubt true\nIn doubt.*\nmcp__s__write \{"id":2/);
    const ended = await second.end(plain);
    assert.equal(ended.status, 'failed');
    assert.match(ended.text, /mcp__s__erase is in doubt/);
    assert.deepEqual(here.calls().sort(), ['erase 9', 'write 1', 'write 2', 'write 3']);
  });

  test('a script that fails over a write in doubt is in doubt for the script that called it', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const inner = JSON.stringify(`await tools.mcp__s__write({id: 1, until: ${here.gate}})`);
    const run = await first.js(`
      const isInDoubt = (script) => tools.bin__js_execute({script}).catch((error) => error.inDoubt === true);
      return String([await isInDoubt(${inner}), await isInDoubt('oops()')]);`);
    await here.called('write 1');
    await first.stop();
    assert.match((await (await here.serve()).end(run)).text, /^true,false\n/);
  });

  test('each of a batch of calls in doubt is named, with the start and the end of its arguments', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const run = await first.js(`
      const write = (_, id) => tools.mcp__s__write({body: 'x'.repeat(900), until: ${here.gate}, id});
      await Promise.allSettled(Array.from({length: 25}, write));`);
    await eventually(() => here.calls().length === 25);
    await first.stop();
    const { text } = await (await here.serve()).end(run);
    assert.equal(new Set(text.match(/^mcp__s__write \{"body":"x+….*"id":\d+\}$/gm)).size, 25);
  });

  for (const tool of ['put', 'read']) {
    test(`after kill -9 a ${tool} with no answer is made again`, async (t) => {
      const here = site(t);
      const first = await here.serve();
      const run = await first.js(threeWrites(here.gate, tool));
      await here.called(`${tool} 2`);
      await first.stop();
      here.openGate();
      assert.deepEqual(await (await here.serve()).end(run), { run, status: 'done', text: `${tool} 2` });
      assert.deepEqual(here.calls().slice(-3), [`${tool} 2`, `${tool} 2`, 'write 3']);
    });
  }

  const endings = {
    'SIGTERM to a server': [(_t, here) => here.serve(), ({ child }) => child.kill('SIGTERM')],
    'a host that hangs up': [overStdio, ({ child }) => child.stdin.end()],
    'SIGHUP on stdio': [overStdio, ({ child }) => child.kill('SIGHUP')],
  };
  for (const [name, [begin, end]] of Object.entries(endings)) {
    test(`${name} lets a call finish, so that none is in doubt`, async (t) => {
      const here = site(t);
      const first = await begin(t, here);
      const run = await first.js(threeWrites(here.gate));
      await here.called('write 2');
      end(first);
      setTimeout(here.openGate, 2000);
      await first.exited;
      assert.deepEqual(await (await begin(t, here)).end(run), { run, status: 'done', text: 'write 2' });
      assert.deepEqual(here.calls(), ['write 1', 'write 2', 'write 3']);
    });
  }

  test('a run that sleeps leaves memory, shows its output and counts, and wakes when it is due', async (t) => {
    const here = site(t);
    const audit = join(here.home, 'audit');
    const server = await here.serve([`--audit-log=${audit}`]);
    const run = await server.js(`
      const began = Date.now();
      console.log(await tools.mcp__s__write({id: 1}));
      ${sleeping(4000)}
      await tools.mcp__s__write({id: 2});
      return Date.now() - began >= 4000;`);
    const forHours = await server.js(`console.log(await tools.echo({text: 'so far'})); ${FOR_HOURS}`);
    await here.asleep(forHours);
    const { reason, ...view } = await server.look(forHours);
    assert.deepEqual(view, { run: forHours, status: 'waiting', calls: 1, output: 'so far\n' });
    assert.match(reason, /^It sleeps until 2/);
    assert.deepEqual(await server.end(run), { run, status: 'done', text: 'write 1\ntrue' });
    assert.deepEqual(here.calls(), ['write 1', 'write 2']);

    const metrics = await eventually(async () => /^pinion_runs_awake 0$.*/ms.exec(await metricsOf(server))?.input);
    assert.match(metrics, /^pinion_runs_unfinished 1$.*^pinion_runs_total\{status="done"\} 1$/ms);
    assert.doesNotMatch(metrics, /errors_total\{.*\} [1-9]/);
    const lines = readFileSync(audit, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual(
      lines.filter((line) => line.run === run).map(({ tool, outcome, caller }) => `${caller} ${tool} ${outcome}`),
      ['anonymous mcp__s__write ok', 'anonymous mcp__s__write ok', 'anonymous bin__js_execute ok'],
    );
  });

  test('a run is cancelled from any instance, asleep or in a call, and that call is named', async (t) => {
    const here = site(t);
    const [one, other] = await Promise.all([here.serve(), here.serve()]);
    const [asleep, busy] = [await one.js(`console.log('a'); ${FOR_HOURS}`), await one.js(threeWrites(here.gate))];
    await Promise.all([here.asleep(asleep), here.called('write 2')]);
    await eventually(async () => (await other.look(busy)).calls === 1);
    const cancel = async (run) => (await other.result('bin__run_cancel', { run })).structuredContent;
    assert.match((await cancel(asleep)).text, /^a\nError: The run was cancelled by anonymous/);
    const cancelled = await cancel(busy);
    assert.equal(cancelled.status, 'cancelled');
    assert.match(cancelled.text, /In doubt.*\nmcp__s__write \{"id":2/);
    here.openGate();
    assert.deepEqual(await cancel(busy), cancelled);
    assert.deepEqual(await one.end(busy), cancelled);
    assert.deepEqual(here.calls(), ['write 1', 'write 2']);
  });

  test('a run whose result was stored just before a crash makes no further call', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const run = await first.js(threeWrites(here.gate, 'put'));
    await here.called('put 2');
    await first.text('bin__run_cancel', { run });
    await first.stop();
    here.edit(run, { status: 'running', stop: undefined });
    here.openGate();
    assert.equal((await (await here.serve()).end(run)).status, 'cancelled');
    assert.deepEqual(here.calls(), ['write 1', 'put 2']);
  });

  test('another instance takes over from one that is paused, which then makes no further write', async (t) => {
    const here = site(t);
    const paused = await here.serve();
    const run = await paused.js(threeWrites(here.gate));
    await here.called('write 2');
    const other = await here.serve();
    paused.child.kill('SIGSTOP');
    here.openGate();
    const ended = await other.end(run);
    paused.child.kill('SIGCONT');
    await eventually(() => /was taken over/.test(paused.stderr));
    assert.deepEqual(await paused.end(run), ended);
    assert.deepEqual(here.calls(), ['write 1', 'write 2', 'write 3']);
  });

  test('a run has a day unless it asks for more, and fails at its limit, also while Pinion is down', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const lasts = (run) => Date.parse(here.record(run).expires_at) - Date.parse(here.record(run).created_at);
    const usual = await first.js(FOR_HOURS);
    assert.equal(lasts(usual), DAY_MS);
    assert.equal(lasts(await first.js(FOR_HOURS, { timeout_ms: 30 * DAY_MS })), 30 * DAY_MS);
    const tooLong = { script: '1', background: true, timeout_ms: 30 * DAY_MS + 1 };
    assert.match(await first.text('bin__js_execute', tooLong), /2592000000/);
    for (const script of [FOR_HOURS, threeWrites(here.gate)]) {
      assert.match((await first.end(await first.js(script, { timeout_ms: 300 }))).text, /time limit of 300 ms/);
    }
    await here.asleep(usual);
    await first.stop();
    here.edit(usual, { expires_at: new Date().toISOString() });
    assert.equal((await (await here.serve()).end(usual)).status, 'failed');
  });

  test('a stored run that failed is resumed by a mended script, which makes no write twice', async (t) => {
    const here = site(t);
    const first = await here.serve();
    const writes = 'for (const id of [1, 2]) await tools.mcp__s__write({id});';
    const run = await first.js(`${writes} oops();`);
    assert.ok((await first.end(run)).text.includes(run));
    const unfinished = await first.js(FOR_HOURS);
    await first.stop();
    const second = await here.serve();
    const mended = await second.js(`${writes} return await tools.mcp__s__write({id: 3});`, { resume: run });
    assert.match((await second.end(mended)).text, /^write 3/);
    assert.deepEqual(here.calls(), ['write 1', 'write 2', 'write 3']);
    assert.match(await second.text('bin__js_execute', { script: '1', resume: unfinished }), /has not ended/);
  });

  test('a run goes on only with its own config file, and a short command takes up none', async (t) => {
    const here = site(t);
    const args = JSON.stringify({ script: 'return await tools.mcp__s__write({id: 1})', background: true });
    const [run] = /run_\w+/.exec(here.cli('run', 'js_execute', args).stdout);
    assert.match(here.cli('run', 'run_wait', `run=${run}`, 'timeout_ms=700').stdout, /is running/);
    const stranger = site(t);
    const elsewhere = overStdio(t, { flags: [`--data-dir=${here.folder}`, stranger.flags[1]] });
    assert.match((await elsewhere.look(run, 700)).reason, /only in a Pinion with its own config file/);
    assert.deepEqual([here.calls(), stranger.calls()], [[], []]);
    await here.serve();
    assert.deepEqual(await elsewhere.end(run), { run, status: 'done', text: 'write 1' });
  });

  test('a shell that did not survive gives an error, and a run never goes on under another root', async (t) => {
    const here = site(t);
    const shell = (root) => [
      '--shell',
      '--sandbox=off',
      `--filesystem-root=${root}`,
      '--anonymous=basic,gateway,shell',
    ];
    const root = scratch();
    const first = await here.serve(shell(root));
    const run = await first.js(`
      await tools.shell_run({command: 'mkdir inner; cd inner'});
      await tools.mcp__s__read({id: 1, until: ${here.gate}});
      const why = (call) => call.then(() => 'ran', (error) => error.message);
      console.log(await why(tools.write_file({path: 'a', content: 'a'})));
      console.log(await why(tools.shell_run({command: 'touch b'})));
      await tools.shell_close({});
      return await why(tools.shell_run({command: 'touch c'}));`);
    await here.called('read 1');
    await first.stop();
    here.openGate();
    const otherRoot = await here.serve(shell(scratch()));
    assert.equal((await otherRoot.look(run, 700)).status, 'waiting');
    await here.serve(shell(root));
    assert.match((await otherRoot.end(run)).text, /^(.*The shell session "default" has ended.*\n){2}ran$/);
    assert.deepEqual(readdirSync(root, { recursive: true }).sort(), ['c', 'inner']);
  });
});
