import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { ADMIN, sharedServer } from '../support/tcl.ts';

const server = sharedServer({ args: ADMIN });

const HELPERS = `const sleep = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));
  const wait = (ms) => tools.bin__tcl_execute({script: \`after \${ms}; list \${ms}\`});
  const never = () => wait(600000);`;
const CANCELLED = "Cancelled at the script's end, and may have had an effect:";
const ONE_CANCELLED = `${CANCELLED} 1 call of bin__tcl_execute.`;

/** The text of each block. The first begins with `!` if the result is an error. */
async function blocks({ url }, name, args) {
  const { content, isError } = (await post(url, toolCall(name, args))).json.result;
  return content.map(({ text }, index) => (isError && index === 0 ? `!${text}` : text));
}

const js = (script, more = {}, on = server) => blocks(on, 'bin__js_execute', { script: HELPERS + script, ...more });

test('work that nothing awaits is done, whatever has raced', async () => {
  const chain = 'async (text) => { await wait(20); await sleep(5); console.log(await tools.echo({text})) }';
  for (const race of ['', 'await Promise.race([1]);', 'await Promise.race([sleep(1), sleep(600000)]);']) {
    for (const [work, printed] of [
      ['sleep(50).then(async () => console.log(await tools.echo({text: "late"})))', 'late\n'],
      [`["a", "a"].forEach(${chain})`, 'a\na\n'],
      ['let n = 0; for (let i = 0; i < 100; i++) wait(5).then(() => ++n === 100 && console.log(n))', '100\n'],
      ['await Promise.all([tools.echo({}), wait(30).then(console.log)]).catch(() => {})', '30\n'],
      ['const p = wait(30); p.then(console.log); await Promise.race([p, 1])', '30\n'],
      ['Promise.race([wait(30), sleep(600000)]).then(console.log)', '30\n'],
      [
        `let fail; const failed = new Promise((_, no) => { fail = no });
        (async () => { try { console.log(await wait(30)) } catch (error) { fail(error) } })();
        await Promise.race([failed, 1])`,
        '30\n',
      ],
    ]) {
      assert.deepEqual(await js(`${work}; ${race} undefined`), [printed], work + race);
      assert.deepEqual(await js(`${work}; ${race} return "ok"`), [`${printed}ok`], work + race);
    }
  }
});

test('a timer that nothing awaits fires unless a value is returned, and is then named', async () => {
  const cancelled = 'A timer was still set when the script ended, and was cancelled.';
  for (const race of ['', 'await Promise.race([1]);']) {
    for (const timer of [
      'setTimeout(async () => console.log(await tools.echo({text: "late"})), DELAY)',
      'new Promise((done) => { done(); setTimeout(() => { console.log("late"); done() }, DELAY) })',
    ]) {
      assert.deepEqual(await js(`${timer.replace('DELAY', 50)}; ${race}`), [race ? 'late\n1' : 'late\n'], timer + race);
      assert.deepEqual(await js(`${timer.replace('DELAY', 600000)}; ${race} return 1`), ['1', cancelled], timer + race);
    }
  }
});

test('a call that only a lost race waits for is cancelled, and named', async () => {
  for (const loser of [
    'never()',
    '(async () => { await never(); await tools.echo({text: "a"}) })()',
    '(async () => (async () => never())())()',
    'never().then((text) => text).catch(() => {}).finally(() => {})',
    'Promise.all([1, never()])',
    'Promise.allSettled([never()])',
    'Promise.race([never(), sleep(600000)])',
    'new Promise((resolve, reject) => never().then(resolve, reject))',
    'new Promise((resolve) => { never().then((text) => resolve(text)) })',
    'new Promise(async (resolve) => { const text = await never(); resolve(text) })',
    '(async () => { for await (const text of (async function* () { yield await never() })()); })()',
    '((call) => (call.catch(() => {}), call))(never())',
  ]) {
    for (const race of ['race', 'any']) {
      const [value, remarks] = await js(`return Promise.${race}([${loser}, (async () => await wait(1))()])`);
      assert.deepEqual([value, remarks.split('\n').at(-1)], ['1', ONE_CANCELLED], loser);
    }
  }
  const [, crowd] = await js('await Promise.race([Promise.all(Array.from({length: 40}, never)), sleep(50)])');
  const [, cancelled, neverMade] = /^Cancelled.*: (\d+) calls.*\nNever made: (\d+) calls/.exec(crowd);
  assert.equal(Number(cancelled) + Number(neverMade), 40);
  assert.deepEqual(await js('return Promise.race([1, never()])'), ['1', 'Never made: 1 call of bin__tcl_execute.']);
});

test('a time limit that was not reached holds no script back, and needs no remark', async () => {
  for (const timeout of [
    'sleep(600000)',
    'new Promise((_, no) => setTimeout(no, 600000))',
    'new Promise((_, no) => setTimeout(() => no(new Error("late")), 600000))',
    'new Promise((_, no) => setTimeout(no.bind(null, 1), 600000))',
    '((limit) => (setTimeout(() => limit.reject(), 600000), limit.promise))(Promise.withResolvers())',
  ]) {
    assert.deepEqual(await js(`console.log(await Promise.race([wait(1), ${timeout}]))`), ['1\n'], timeout);
  }
  const byHand = 'new Promise((yes, no) => { setTimeout(() => no(new Error("late")), 600000); wait(1).then(yes, no) })';
  assert.deepEqual(await js(`return ${byHand}`), ['1']);
});

test('timers that are dropped with work to do are named', async () => {
  assert.deepEqual(await js('return Promise.any([sleep(600000).then(never), sleep(1, "won")])'), [
    'won',
    'A timer had lost a race and was cancelled, so the code that waited for it did not run.',
  ]);
  assert.deepEqual(await js('setInterval(never, 600000); return 1'), [
    '1',
    'An interval was still set when the script ended, and was cancelled.',
  ]);
});

test('a failure that nothing awaits is not lost', async () => {
  assert.deepEqual(await js('mcp.call("bin__tcl_execute", {script: "error no"}); return 1'), [
    '1',
    'A call of bin__tcl_execute that nothing awaited has failed.',
  ]);
  assert.deepEqual(
    await js('const call = mcp.call("bin__js_execute", {script: "throw 1"}); await wait(50); (await call).isError'),
    ['true'],
  );
  assert.deepEqual(await js('const call = tools.echo({}); await Promise.race([1, call]); await wait(1)'), [
    '1',
    'A call of echo failed after it had lost a race.',
  ]);
  const [error, remarks] = await js('tools.echo({}); tools.nothing(); tools.nothing(); undefined');
  assert.match(error, /^!Error.*nothing awaits has failed. echo failed/);
  assert.match(remarks, /^A promise that nothing awaits has failed. nothing failed: .* \(2 times\)$/);
  assert.equal(
    (await js('never(); await sleep(50); tools.echo({}); throw 1'))[1],
    `${ONE_CANCELLED}\nNever made: 1 call of echo.`,
  );
});

test("a race's loser that fails is named, unless it is a time limit or is handled", async () => {
  const pool = `const pool = new Set();
    for (const job of [() => wait(1), () => wait(1).then(() => tols.echo({}))]) {
      const running = job().finally(() => pool.delete(running));
      pool.add(running);
      await Promise.race([1, ...pool]);
    }
    while (pool.size > 0) await sleep(5)`;
  for (const [script, failure] of [
    ['await Promise.race([1, sleep(1).then(() => tools.echo({text: NaN}))]); await sleep(20)', /"text" is NaN/],
    ['await Promise.any([1, sleep(1).then(() => { throw new Error("bad row") })]); await sleep(20)', /bad row/],
    ['await Promise.race([1, tools.echo({text: NaN})])', /"text" is NaN/],
    [pool, /tols is not defined/],
  ]) {
    const [value, remarks] = await js(`${script}; return "done"`);
    assert.equal(value, 'done', script);
    assert.match(remarks, /^Code that had lost a race has failed[^\n]*$/, script);
    assert.match(remarks, failure);
  }
  for (const script of [
    'await Promise.race([1, new Promise((_, no) => setTimeout(() => no(new Error("late")), 1))]); await sleep(20)',
    'const p = sleep(1).then(() => null.x); await Promise.race([1, p]); await sleep(20); await p.catch(() => {})',
    'const p = sleep(1).then(() => null.x); await Promise.race([1, p]); await Promise.race([p]).catch(() => {})',
    'await Promise.any([Promise.reject(1), sleep(1)])',
    'await Promise.race([mcp.call("bin__tcl_execute", {script: "error no"}), sleep(600000)])',
  ]) {
    assert.deepEqual(await js(`${script}; return "done"`), ['done'], script);
  }
});

test("code that waits for the cancelled work of a session's earlier script is named", async () => {
  for (const work of ['never()', 'sleep(600000)', '(async () => { await never() })().then(() => 1)']) {
    const session = { session: work };
    await js(`globalThis.q = ${work}; await Promise.race([q, 1]); return 1`, session);
    for (let round = 0; round < 2; round++) {
      assert.deepEqual(await js('return "idle"', session), ['idle']);
      const [value, remarks] = await js('q = q.then(() => wait(1)); return "queued"', session);
      assert.equal(value, 'queued');
      assert.match(remarks, /earlier scripts did not run/, work);
    }
  }
});

test('a timeout is awaited wherever its callback finds the promise', async () => {
  for (const [make, add, flush] of [
    ['const q = []', 'q.push(go)', 'q.forEach((each) => each())'],
    ['const q = new Set()', 'q.add(go)', 'q.forEach((each) => each())'],
    ['const q = new Map()', 'q.set(1, {go})', 'q.get(1).go()'],
    ['globalThis.q = []', 'q.push(go)', 'q.pop()()'],
    ['const q = new (class { all = []; flush() { this.all.pop()() } })()', 'q.all.push(go)', 'q.flush()'],
  ]) {
    const later = `new Promise((go) => { ${add}; setTimeout(() => ${flush}, 20) })`;
    assert.deepEqual(
      await js(`${make}; ${later}.then(() => wait(1)).then(console.log); return "done"`),
      ['1\ndone'],
      make,
    );
  }
});

test("a timeout is awaited if the promise is among its callback's arguments", async () => {
  for (const timer of [
    'setTimeout((each) => each(), 20, go)',
    'setTimeout(((each) => each()).bind(null, go), 20)',
    'setTimeout(function () { this.go() }.bind({go}), 20)',
  ]) {
    assert.deepEqual(await js(`new Promise((go) => ${timer}).then(() => console.log(1)); return 2`), ['1\n2'], timer);
  }
});

test('a further argument of a call is refused, unless an iteration gives it', async () => {
  for (const call of [
    'tools.echo({text: "a"}, {timeout_ms: 1})',
    'tools.echo({text: "a"}, 1000)',
    '(0, tools.echo)({text: "a"}, {})',
    'mcp.call("echo", {text: "a"}, {})',
    'mcp.tools("e*")',
  ]) {
    assert.match((await js(`await ${call}`))[0], /^!Error at line 3: TypeError: .* takes no further argument/, call);
  }
  for (const calls of ['list.map(tools.echo)', 'Array.from(list, tools.echo)', '[tools.echo(list[0], undefined)]']) {
    assert.deepEqual(await js(`const list = [{text: "a"}]; return Promise.all(${calls})`), ['["a"]'], calls);
  }
});

test('a script that the host follows by itself ends as any other does', async () => {
  const withoutQuote = (texts) => texts.map((text) => text.replace(/\n {4}> .*|run_\w+/, ''));
  for (const script of [
    'return -0',
    'return 1e21',
    'return "a\\0é😀\\ud800"',
    'wait(5).then(console.log); return "first"',
    'queueMicrotask(() => null.x); return 1',
    'Promise.reject(1); return 1',
    'wait(600000); await wait(1); throw 1',
    'await wait(1); await new Promise(() => {})',
  ]) {
    const involved = await js(`clearTimeout(setTimeout(() => {})); ${script}`);
    assert.deepEqual(withoutQuote(await js(script)), withoutQuote(involved), script);
  }
});

test('the remarks of a nested script or a saved tool reach the caller, and leave its value alone', async () => {
  const script = `${HELPERS} return Promise.race([never(), wait(1)])`;
  const name = await server.add(script, { language: 'js', examples: [{ expected: 1 }] });
  assert.deepEqual(await blocks(server, name, {}), ['1', ONE_CANCELLED]);
  assert.deepEqual(await js(`return [await tools.${name}()]`), ['["1"]', ONE_CANCELLED]);
  assert.deepEqual(await blocks(server, 'bin__tcl_execute', { script: `mcp::call ${name}` }), ['1', ONE_CANCELLED]);
  assert.deepEqual(await js('return Promise.race([never(), wait(1)])', { session: 'raced' }), [
    '1',
    ONE_CANCELLED,
    'The session "raced" is new, and began empty.',
  ]);
  assert.deepEqual(await js('wait(1).then(console.log)', { session: 'raced' }), ['1\n']);
});

test('remarks past their limits are counted', async () => {
  const [, failures] = await js('for (let n = 0; n < 31; n++) Promise.reject(new Error(n + "x".repeat(2000)))');
  const lines = failures.split('\n');
  assert.deepEqual([lines.length, lines[0].length, lines[20]], [21, 1001, '10 more remarks are left out.']);
  const [, calls] = await js('for (let n = 0; n < 12; n++) tools["t" + n](); throw 1');
  assert.match(calls, /1 call of t9, 2 of other tools.$/);
});

test('the error at the time limit says where the time went', async () => {
  for (const [script, pattern] of [
    ['for (;;);', /It spent \d+ ms running.* Look for an endless loop/],
    ['await never()', /It spent \d+ ms waiting for calls.* Look for a slow call/],
    ['await sleep(600000)', /It spent \d+ ms waiting for timers/],
  ]) {
    assert.match((await js(script, { timeout_ms: 1000 }))[0], pattern);
  }
});

test("RegExp's legacy statics are Node's", async () => {
  const names = JSON.stringify(
    "$1 $2 $3 $9 input $_ lastMatch $& lastParen $+ leftContext $` rightContext $'".split(' '),
  );
  for (const search of [
    '/(\\d+)/.test("a12b")',
    '/(a)(x)?/.exec("bac")[1] = "changed"; /z/.test("a")',
    '"a1b2c".replace(/([a-z])(\\d)/g, "")',
    '"a1b2c".match(/\\d/g)',
    '[..."a1b2c".matchAll(/(\\d)/g)]',
    '"a1b2c".split(/(\\d)/)',
    '"a1b".search(/(\\d)/); RegExp.input = 5; RegExp.$1 = "ignored"',
  ]) {
    const script = `${search}; return JSON.stringify(${names}.map((name) => RegExp[name]))`;
    assert.deepEqual(await js(script), [new Function(script)()], search);
  }
  assert.deepEqual(await js('/(b)/.test("b"); console.log("%s", 1); return RegExp.$1'), ['1\nb']);
});

for (const runtime of ['wasm', 'tcl']) {
  describe(`limits cannot be caught, with --runtime ${runtime}`, runtime === 'tcl' ? needsProgram('tclsh') : {}, () => {
    const small = sharedServer({ args: [...ADMIN, `--runtime=${runtime}`, '--tcl-calls=5', '--tcl-output-kb=8'] });
    const roomy = sharedServer({ args: [...ADMIN, `--runtime=${runtime}`] });
    const tcl = (script, more = {}, on = small) => blocks(on, 'bin__tcl_execute', { script, ...more });
    const CATCHES = 'for {set n 0} {$n < 1000000} {incr n} {if {[catch {mcp::call echo {text a}}]} {puts caught}}';
    const PAST = /^!Error: The script is past its limit of 5 tool calls/;

    test('the limit on calls ends a script that catches', async () => {
      for (const script of [
        CATCHES,
        `after 0 {${CATCHES}; set x 1}; vwait x`,
        'mcp::parallel -settled [lrepeat 9 echo {text a}]',
        `catch {mcp::call bin__tcl_execute {script {${CATCHES}}}}; puts caught`,
      ]) {
        assert.match((await tcl(script))[0], PAST, script);
      }
      for (const script of [
        'for (let n = 0; n < 1e6; n++) tools.echo({text: "a"}).catch(() => {})',
        'for (let n = 0; n < 1e6; n++) try { await tools.echo({text: "a"}) } catch { console.log("caught") }',
        `await tools.bin__tcl_execute({script: ${JSON.stringify(CATCHES)}}).catch(() => console.log("caught"))`,
      ]) {
        assert.match((await js(script, {}, small))[0], PAST, script);
      }
      const nine = await js('await Promise.allSettled([..."123456789"].map((text) => tools.echo({text})))', {}, small);
      assert.match(nine[0], PAST);
      assert.equal(nine[1], 'Never made: 4 calls of echo.');
      assert.equal(
        (await tcl('mcp::parallel -settled [lrepeat 99 echo {text a}]'))[1],
        'Never made: 94 calls of echo.',
      );
    });

    test('its session goes back to how it was', async () => {
      await tcl('set kept 1', { session: 'limit' });
      await tcl(`set kept 2; ${CATCHES}`, { session: 'limit' });
      assert.deepEqual(await tcl('set kept', { session: 'limit' }), ['1']);
    });

    test('the limit on depth ends every script above', async () => {
      const name = await roomy.add('catch {mcp::call $self [list self $self]}', { parameters: [{ name: 'self' }] });
      assert.match((await blocks(roomy, name, { self: name }))[0], /^!Error: Calls are nested past the depth limit/);
    });

    test('a nested script that was stopped is named, though its error is caught', async () => {
      const [value, remarks] = await tcl('catch {mcp::call bin__tcl_execute {script {string repeat x 9000}}}');
      assert.equal(value, '1');
      assert.match(remarks, /^In a script that it called: .* output limit of 8 KB/);
    });

    test('what Tcl leaves undone is named', async () => {
      assert.deepEqual(await tcl('after 10 {mcp::call echo {text a}}; list ok'), [
        'ok',
        '1 script that after scheduled has not run. Wait with vwait, or cancel with after cancel.',
      ]);
      for (const script of [
        'interp create k; k alias c mcp::call; k eval {after 10 {c echo {text hi}}}',
        'interp create k; interp create {k l}; interp eval {k l} {after idle list}',
        '[string reverse retfa] idle list',
      ]) {
        assert.match((await tcl(`${script}; return ok`))[1], /^1 script that after scheduled has not run/, script);
      }
      const [value, remarks] = await tcl(
        'catch {mcp::parallel [list echo {} {*}[lrepeat 99 echo {text a}]]}',
        {},
        roomy,
      );
      assert.equal(value, '1');
      assert.match(remarks, /^Never made, after a failure in mcp::parallel: \d+ calls of echo.$/);
    });
  });
}
