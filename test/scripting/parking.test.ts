// A script that waits holds no thread, and each of its calls is made once, wherever its steps are taken.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPinion, defineTool } from '../../dist/index.cjs';
import { eventually, scratch } from '../support/processes.ts';
import { seeded } from '../support/random.ts';

/** A Pinion whose `note` records its calls, and whose `gate` answers only once it is opened. */
async function recording(t, settings = {}) {
  const notes = [];
  const gate = { waiting: 0, cancelled: 0 };
  const opened = new Promise((resolve) => Object.assign(gate, { open: resolve }));
  const inputSchema = { type: 'object', properties: { text: { type: 'string' }, ms: { type: 'integer' } } };
  const note = ({ text, ms }) => {
    notes.push(text);
    return ms ? new Promise((resolve) => setTimeout(resolve, ms, text)) : text;
  };
  const wait = ({ text }, { signal }) => {
    gate.waiting++;
    signal.addEventListener('abort', () => gate.cancelled++);
    return opened.then(() => text);
  };
  const tools = Object.entries({ note, gate: wait }).map(([name, handler]) =>
    defineTool({ name, description: name, inputSchema, handler }),
  );
  const pinion = await createPinion({ dataDir: scratch(), tools, ...settings });
  t.after(() => {
    gate.open();
    return pinion.close();
  });
  const run = async (language, script, more = {}) =>
    (await pinion.call(`bin__${language}_execute`, { script, timeout_ms: 120_000, ...more })).content[0].text;
  return { notes, gate, run };
}

test('4,000 scripts of each language wait at once with one worker, in 128 MB', async (t) => {
  for (const [language, scriptFor] of [
    ['tcl', (n) => `set n ${n}; expr {$n + [mcp::call gate {text ${n}}]}`],
    ['js', (n) => `const n = ${n}; return n + Number(await tools.gate({text: '${n}'}))`],
  ]) {
    const { gate, run } = await recording(t, { tclWorkers: 1, tclQueue: 0, maxMemoryMb: 128 });
    const results = Array.from({ length: 4000 }, (_, n) => run(language, scriptFor(n)));
    await eventually(() => gate.waiting === 4000);
    gate.open();
    assert.deepEqual(
      await Promise.all(results),
      Array.from({ length: 4000 }, (_, n) => String(2 * n)),
    );
  }
});

test('Tcl parks inside procs, loops, coroutines and methods', async (t) => {
  const { gate, run } = await recording(t, { tclWorkers: 1 });
  const call = 'mcp::call gate {text hi}';
  const scripts = [
    `proc f {n} {if {$n} {f [incr n -1]} else {${call}}}; f 20`,
    `lmap a {1} {${call}}`,
    `dict for {k v} {a b} {set r [${call}]}; set r`,
    `try {after 1; ${call}} finally {after 1}`,
    `coroutine c apply {{} {yield [${call}]}}`,
    `oo::class create c {method m {} {${call}}}; [c new] m`,
    `subst {[eval {uplevel #0 {namespace eval n {${call}}}}]}`,
    `lindex [mcp::parallel {gate {text hi}}] 0`,
    `set a [string repeat x 3000000]; ${call}`,
    `for {set i 0} {$i < 300000} {incr i} {}; ${call}`,
  ];
  const results = [...scripts, ...scripts].map((script) => run('tcl', script));
  await eventually(() => gate.waiting === results.length);
  gate.open();
  assert.deepEqual(await Promise.all(results), Array(results.length).fill('hi'));
});

test('waiting changes nothing in how a Tcl script ends, and a sleep is never short', async (t) => {
  const { run } = await recording(t);
  for (const ending of ['return a; list b', 'break', 'return -code 5', 'proc f {} {\nerror boom}\nf', 'mcp::call no']) {
    assert.equal(
      (await run('tcl', `after 1\n${ending}`)).replace('after 1', 'list'),
      await run('tcl', `list\n${ending}`),
    );
  }
  const timed =
    'lmap n {1 2 3 4 5 6 7 8} {set t [clock microseconds]; after 3; expr {[clock microseconds] - $t >= 3000}}';
  assert.equal(await run('tcl', timed), '1 1 1 1 1 1 1 1');
  assert.equal(await run('tcl', 'list a; after 1'), '');
});

const PIECES = {
  tcl: {
    start: 'set all {}; set doc "\\[[join [lrepeat 2000 7] ,]\\]"',
    call: (text, ms) => `lappend all [mcp::call note {text ${text} ms ${ms}}]`,
    print: (text) => `puts ${text}`,
    others: [
      'for {set i 0} {$i < 100000} {incr i} {}',
      'set big [string repeat x 900000]',
      'set big [string repeat y 6000000]',
      'unset -nocomplain big',
      'after 2',
      'after 1 {set v 1}; vwait v',
      'if {[json get $doc 1999] != 7} {error json}',
      'lsort -command {apply {{a b} {mcp::call echo {text a}; return 0}}} {1 2}',
    ],
    end: 'join $all ,',
  },
  js: {
    start: 'const all = []; let big',
    call: (text, ms) => `all.push(await tools.note({text: '${text}', ms: ${ms}}))`,
    print: (text) => `console.log('${text}')`,
    others: [
      'for (let i = 0; i < 100000; i++);',
      'big = new Uint8Array(900000).fill(1)',
      'big = new Uint8Array(6000000).fill(2)',
      'big = undefined',
      'await new Promise((resolve) => setTimeout(resolve, 2))',
      'await Promise.all([tools.echo({text: "a"}), tools.bin__tcl_execute({script: "after 1"})])',
      'if (big && big[899999] !== big[0]) throw new Error("bytes")',
    ],
    end: 'return all.join()',
  },
};

for (const [language, { start, call, print, others, end }] of Object.entries(PIECES)) {
  test(`${language}: every call is made once and every line printed once, wherever the steps move`, async (t) => {
    const { notes, run } = await recording(t, { tclWorkers: 2 });
    const random = seeded(12);
    const check = async (_, number) => {
      const texts = Array.from({ length: 8 }, (_, index) => `s${number}c${index}`);
      const lines = texts.flatMap((text) => [
        ...random.several(2, () => random.pick(others)),
        print(text),
        call(text, random.pick([0, 0, 1, 30, 120])),
      ]);
      const script = [start, ...lines, end].join(language === 'js' ? ';\n' : '\n');
      const more = number % 3 === 0 ? { session: `s${number}` } : {};
      assert.equal(await run(language, script, more), `${texts.join('\n')}\n${texts.join()}`, script);
      assert.deepEqual(
        notes.filter((text) => text.startsWith(`s${number}c`)),
        texts,
      );
    };
    await Promise.all(Array.from({ length: 16 }, check));
  });
}

test("a parked script's time limit cancels its calls", async (t) => {
  const { gate, run } = await recording(t);
  assert.match(await run('tcl', 'mcp::call gate {}', { timeout_ms: 300 }), /time limit of 300 ms/);
  assert.match(await run('js', 'await Promise.all([tools.gate(), tools.gate()])', { timeout_ms: 300 }), /time limit/);
  assert.deepEqual([gate.waiting, gate.cancelled], [3, 3]);
});

test('parked scripts count against the budget, and give their memory back', async (t) => {
  const { gate, run } = await recording(t, { maxMemoryMb: 64 });
  const script = 'const held = new Uint8Array(400000).fill(1); await tools.gate({text: ""}); return held.length';
  let refused = 0;
  const results = Array.from({ length: 200 }, async () => {
    const text = await run('js', script);
    if (/--max-memory-mb/.test(text)) refused++;
    return text;
  });
  await eventually(() => gate.waiting + refused >= 200);
  assert.ok(refused > 0 && gate.waiting > 0);
  gate.open();
  for (const text of await Promise.all(results)) assert.match(text, /^400000$|--max-memory-mb/);
  assert.equal(await run('js', script), '400000');
});
