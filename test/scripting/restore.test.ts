import assert from 'node:assert/strict';
import { test } from 'node:test';
import { freshImage, loadModule } from '../../src/scripting/tcl/wasm/images.ts';
import { Interpreter } from '../../src/scripting/tcl/wasm/interpreter.ts';
import { QuickAttempt } from '../../src/scripting/tcl/wasm/quick-attempt.ts';
import { runJob } from '../../src/scripting/tcl/wasm/run-job.ts';
import { TclStdlib } from '../../src/scripting/tcl/wasm/stdlib.ts';
import { seeded } from '../support/random.ts';

const SCRIPTS = [
  'expr {2**999 * sin(1)}',
  'set a [string repeat x 900000]; string toupper $a',
  'while 1 {lappend a [string repeat y 5000]}',
  'while 1 {}',
  'regexp {(a|b)*c{2,40}} [string repeat ab 300]',
  'clock format 0 -timezone :Asia/Tokyo',
  'glob /tcl/*; encoding convertto shiftjis a',
  `json get {["${'z'.repeat(5000)}"]} 0`,
  `expr {${'('.repeat(3000)}1${')'.repeat(3000)}}; ${'[list '.repeat(20_000)}`,
  'zlib compress [binary format w3d {1 2 3} 4.5]',
  'oo::class create c {method m {} {exit}}; [c new] m',
  `# ${'comment '.repeat(9000)}`,
];

test('restoring only the written pages leaves every byte as a whole restore does', () => {
  const [module, random] = [loadModule(true), seeded(21)];
  const used = new Interpreter(module, new TclStdlib(), true);
  for (let round = 0; round < 120; round++) {
    const script = SCRIPTS[round] ?? random.pick(SCRIPTS);
    const attempt = new QuickAttempt({ memoryBytes: 2 ** 27, outputBytes: 2 ** 22 });
    if (script !== 'while 1 {}') attempt.check = () => {};
    runJob(used, { script, variables: [['given', random.text(900)]] }, attempt);
    // As a fault in Tcl's C might: it hides a write by clearing the marks, and that write marks their own page.
    if (round % 10 === 9) used.wholeMemory.fill(0, 0, 20_000).fill(1, 0, 1);
    const image = freshImage(random.pick(['', '', 'clock']));
    used.restore(image);
    const expected = Buffer.alloc(used.wholeMemory.length);
    expected.set(image, expected.length - used.memoryBytes);
    assert.ok(used.wholeMemory.equals(expected), script.slice(0, 50));
  }
});
