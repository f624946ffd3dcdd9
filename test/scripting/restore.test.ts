import assert from 'node:assert/strict';
import { test } from 'node:test';
import { UNLIMITED } from '../../scripts/wasm/unlimited.ts';
import { createMachine } from '../../src/scripting/engine/machine/create.ts';
import { loadImage, loadModule } from '../../src/scripting/engine/machine/files.ts';
import { QuickStep } from '../../src/scripting/engine/machine/quick-step.ts';
import { seeded } from '../support/random.ts';

const TCL = [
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

const JS = [
  'return 2n ** 999n',
  'return "x".repeat(900000).toUpperCase()',
  'for (const a = []; ; ) a.push("y".repeat(5000))',
  'while (1) {}',
  'return /(a|b)*c{2,40}/.test("ab".repeat(300))',
  'return new Date(0).toLocaleString("ja", {timeZone: "Asia/Tokyo"})',
  'function f() { return f() + 1 } f()',
  'new Float64Array(50000).fill(Math.random()).copyWithin(0, 9)',
  'for (let n = 0; n < 30000; n++) { const a = {}; a.a = a }',
  'await tools.echo({})',
];

const machineFor = (language, tracked) => createMachine(language, loadModule(language, tracked), tracked);

test('when scripts have used up their time on the main thread, only the shortest still run there', () => {
  const machine = machineFor('tcl', true);
  const isStopped = (script, hasTime) =>
    machine.take({ program: { script, variables: [] } }, new QuickStep(2 ** 22, hasTime)).kind === 'stopped';
  const loop = 'for {set i 0} {$i < 1000} {incr i} {}';
  assert.equal(isStopped('expr {2 + 2}', false), false);
  assert.equal(isStopped(loop, false), true);
  assert.equal(isStopped(loop, true), false);
});

for (const [language, scripts, bases] of [
  ['tcl', TCL, ['tcl/plain.image', 'tcl/plain.image', 'tcl/clock.image.gz']],
  ['js', JS, ['js/plain.image']],
]) {
  test(`${language}: restoring only the written pages leaves every byte as a whole restore does`, () => {
    const [used, random] = [machineFor(language, true), seeded(21)];
    const images = new Map(bases.map((path) => [path, loadImage(path)]));
    for (let round = 0; round < 80; round++) {
      const script = scripts[round] ?? random.pick(scripts);
      const supervisor = new QuickStep(2 ** 22, true);
      if (!/^while \(?1\)? {}$/.test(script)) supervisor.check = () => {};
      used.take({ program: { script, variables: [['given', JSON.stringify(random.text(900))]] } }, supervisor);
      // As a fault in the interpreter's C might: it hides a write by clearing the marks, and that write marks their own page.
      if (round % 10 === 9) used.memory.bytes.fill(0, 0, 20_000).fill(1, 0, 1);
      // The machine's own copy of a base image is restored page by page, and any other as a whole.
      const image = random.pick([used.baseImage(0), used.baseImage(0), images.get(random.pick(bases))]);
      used.memory.reset(image);
      const expected = Buffer.alloc(used.memory.bytes.length);
      expected.set(new Uint8Array(image.buffer, image.byteOffset, image.byteLength), used.memory.start);
      assert.ok(used.memory.bytes.equals(expected), script.slice(0, 50));
    }
  });

  test(`${language}: an image gives back every byte, on either kind of machine`, () => {
    const [tracked, plain] = [machineFor(language, true), machineFor(language, false)];
    const heapOf = ({ memory }) => Buffer.from(memory.copyWhole().buffer);
    const ending = scripts.filter((script) => !/while|; ; |exit|f\(\)|\(\(\(/.test(script));
    for (const [from, to] of [
      [tracked, plain],
      [plain, tracked],
    ]) {
      for (const script of ending) {
        assert.notEqual(from.take({ program: { script } }, UNLIMITED).kind, 'stopped', script);
        const image = from.park();
        to.memory.reset(to.baseImage(image[0]));
        to.memory.apply(image);
        assert.ok(heapOf(to).equals(heapOf(from)), script.slice(0, 50));
      }
    }
  });
}
