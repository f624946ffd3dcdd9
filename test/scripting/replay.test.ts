import assert from 'node:assert/strict';
import { test } from 'node:test';
import { journalBench, textsOf } from '../support/journal.ts';
import { eventually } from '../support/processes.ts';

const JS = 'bin__js_execute';
const TCL = 'bin__tcl_execute';
const SLEEP = 'const sleep = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));';

/** Each script writes ids that only an exact replay gives again, and returns those that it knows to be written. */
const SCRIPTS = [
  [
    JS,
    `${SLEEP} const done = [];
    const write = (id, ms) => tools.write({id, ms}).then((id) => done.push(id), (error) => {
      if (!error.inDoubt) throw error;
    });
    await write('a' + Math.random() + crypto.randomUUID() + Date.now() + new Date().toLocaleString('de'));
    await Promise.all([9, 1, 5].map((ms) => write('b' + ms, ms).then(() => write('c' + ms + done.length))));
    await write('d' + await Promise.race([sleep(2, 'timer'), tools.read({id: 'read', ms: 2})]) + performance.now());
    let spins = 0;
    for (const end = Date.now() + 4; Date.now() < end; ) spins++;
    await write('e' + spins + (await mcp.tools()).length + await tools.missing().catch((error) => error.message.length));
    done.push(...JSON.parse(await tools.saved({})));
    await tools.forward({name: 'write', args: {id: 'f' + done.length}}).then((id) => done.push(id), () => {});
    return done`,
  ],
  [
    TCL,
    `set done {}
    proc write id {if {![catch {mcp::call write [list id $id]} id]} {lappend ::done $id}}
    write a[expr {rand()}][clock milliseconds]
    after 2
    foreach each [mcp::parallel -settled {write {id b1 ms 5} write {id b2} write {id b3 ms 1}}] {
      if {[lindex $each 0] eq "ok"} {lappend done [lindex $each 1]}
    }
    catch {mcp::parallel {read {id 1 fail 1 ms 6} read {id 2 fail 1 ms 1}}} message
    write c[string map {{ } _} $message]
    after 3 {write d[clock milliseconds]; write e[expr {rand()}]; set over 1}
    vwait over
    write f[llength $done]
    return "\\[\\"[join $done {","}]\\"\\]"`,
  ],
];

for (const [tool, script] of SCRIPTS) {
  test(`${tool}: a run that dies at any entry makes no write twice, and loses none unreported`, async (t) => {
    const { start, made, saved } = journalBench(t);
    for (let diesAt = 1; ; diesAt++) {
      made.length = 0;
      saved.script = `${SLEEP} await sleep(1); return tools.write({id: 's' + Math.random()}).then((id) => [id], () => [])`;
      const first = start(tool, { script }, [], diesAt);
      const unbroken = await first.result;
      if (first.lines.some((line) => line.includes('"program"'))) saved.script = 'throw new Error("changed")';
      const { journal, result } = start(tool, { script }, first.lines);
      const [text, ...remarks] = textsOf(await result);
      assert.ok(!(await result).isError, `${diesAt}: ${text}`);
      const writes = made.filter((call) => call.startsWith('write')).map((call) => call.slice('write '.length));
      assert.equal(new Set(writes).size, writes.length, `${diesAt}: ${writes}`);
      const known = JSON.parse(text);
      const unknown = writes.filter((id) => !known.includes(id));
      assert.equal(known.length + unknown.length, writes.length);
      // A call may be recorded and not yet sent.
      assert.ok(unknown.length <= journal.inDoubt.length, `${diesAt}: ${unknown}`);
      for (const id of unknown) assert.ok(remarks.join().includes(id.slice(0, 40)), `${diesAt}: ${id} is not named`);
      if (unbroken) return assert.ok(diesAt > 20);
    }
  });
}

test('a call that was sent and not answered is made again only if that is safe', async (t) => {
  const { start, made } = journalBench(t);
  for (const [name, times] of Object.entries({ read: 2, put: 2, write: 1 })) {
    for (const [tool, args] of [
      [name, { id: 1 }],
      ['forward', { name, args: { id: 1 } }],
      [JS, { script: `return await mcp.call('${name}', {id: 1}).then(() => 1)` }],
    ]) {
      made.length = 0;
      const { lines, result } = start(tool, args);
      await result;
      const sent = lines.slice(
        0,
        lines.findIndex((line) => line.includes('"type":"result"')),
      );
      const [text] = textsOf(await start(tool, args, sent).result);
      assert.match(text, times === 1 ? /write is in doubt/ : /^1$/);
      assert.equal(made.length, times);
    }
  }
});

test("a write whose server gave no answer is in doubt, and the run's result names it", async (t) => {
  const { start, made } = journalBench(t);
  const args = { script: 'return (await mcp.call("write", {id: 1, dies: true})).isError' };
  const { lines, result } = start(JS, args);
  const texts = textsOf(await result);
  assert.match(texts.join('\n'), /^true\nIn doubt: .*\nwrite \{"id":1,"dies":true\}$/);
  assert.deepEqual(textsOf(await start(JS, args, lines.slice(0, -1)).result), texts);
  assert.deepEqual(made, ['write 1']);
});

test('a replay that makes another call fails, names both, and sends nothing', async (t) => {
  const { start, made } = journalBench(t);
  const script = 'await tools.write({id: 1}); await tools.write({id: 2}); await tools.write({id: 3})';
  const { lines, result } = start(JS, { script }, [], 7);
  await result;
  const before = [...made];
  const changed = `try { ${script.replace('write({id: 1', 'put({id: 9')} } catch { await tools.write({id: 4}) }`;
  const [text] = textsOf(await start(JS, { script: changed }, [...lines]).result);
  assert.match(text, /made a call of put \{"id":9\} where its journal has a call of write \{"id":1\}/);
  assert.match(textsOf(await start(JS, { script: '' }, [...lines]).result)[0], /ended where its journal has more/);
  assert.deepEqual(made, before);
});

test('a run rests while it only waits for timers, which keep their time in a replay', async (t) => {
  const { start } = journalBench(t, { timeoutMs: 5000 });
  const DAY = 86_400_000;
  for (const [tool, script] of [
    [JS, `${SLEEP} console.log('hi'); await tools.read({id: 1, ms: 30}); await sleep(${26 * DAY})`],
    [JS, `console.log('hi'); await tools.${TCL}({script: 'after ${DAY}'})`],
    [TCL, `puts hi; mcp::parallel {${TCL} {script {after ${DAY}}} read {id 1 ms 30}}`],
  ]) {
    const first = start(tool, { script });
    const until = await eventually(() => first.journal.restsUntil(0), 'the run rests');
    assert.ok(until > Date.now() + DAY / 2 && until < Infinity);
    assert.equal(first.journal.counts.running, 0);
    first.kill();
    // The same journal, an hour older.
    const older = first.lines.map((line) => line.replace(/\b1\d{12}\b/g, (time) => String(time - DAY / 24)));
    const second = start(tool, { script }, older);
    const again = await eventually(() => second.journal.restsUntil(0), 'the run rests again');
    assert.equal(Math.round((until - again) / 60_000), 60);
    assert.equal(second.journal.output, 'hi\n');
    second.kill();
  }
});

test('a drained run finishes the calls in flight, and sends no more', async (t) => {
  const { start, made } = journalBench(t);
  const args = { script: 'return [await tools.write({id: 1, ms: 50}), await tools.write({id: 2})]' };
  const first = start(JS, args);
  await eventually(() => made.length > 0, 'the first call');
  await first.journal.drain();
  first.kill();
  assert.deepEqual(textsOf(await start(JS, args, first.lines).result), ['["1","2"]']);
  assert.deepEqual(made, ['write 1', 'write 2']);
});

test('a run has its own limits on calls and on computing, and no session', async (t) => {
  const { start } = journalBench(t, { timeoutMs: 300 });
  const textOf = async (script) => textsOf(await start(JS, { script }).result)[0];
  assert.equal(await textOf('for (let id = 0; id < 500; id++) await tools.read({id}); return 1'), '1');
  assert.equal(await textOf('await tools.read({ms: 400}); return 1'), '1');
  assert.match(await textOf('for (;;);'), /time limit for computing: 300 ms without a wait/);
  assert.match(await textOf(`await tools.${TCL}({script: 'after 60000', timeout_ms: 20})`), /time limit of 20 ms/);
  assert.match(await textOf(`await tools.${JS}({script: '1', session: 'a'})`), /A run cannot use a session/);
});

test('the remarks of a script that has ended outlast a replay', async (t) => {
  const { start } = journalBench(t);
  const args = {
    script: `await tools.${JS}({script: 'setTimeout(() => {}, 1e6); return 1'}); return tools.read({id: 1})`,
  };
  const { lines, result } = start(JS, args);
  const whole = textsOf(await result);
  assert.equal(whole.length, 2);
  assert.deepEqual(textsOf(await start(JS, args, lines.slice(0, -1)).result), whole);
});
