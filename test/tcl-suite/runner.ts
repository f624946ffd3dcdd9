// A child of run.ts: runs each test file that it is sent in a fresh interpreter, with the files mounted at /tests.
import { packLibrary } from '../../scripts/tcl/library.ts';
import { loadModule } from '../../src/scripting/engine/machine/files.ts';
import { Stop } from '../../src/scripting/engine/stop.ts';
import { TclMachine } from '../../src/scripting/tcl/wasm/machine.ts';
import { TclStdlib } from '../../src/scripting/tcl/wasm/stdlib.ts';

const FILE_LIMIT_MS = 300_000;
/** Compiles a pattern of 32,000 different characters, to see it refused. That is slow in any Tcl. */
const TOO_SLOW = 'regexp-22.5';

const module = loadModule('tcl', false);
const library = new TclStdlib(packLibrary(process.argv[2], { tcl: 'library', tests: 'tests' }));
const nothing = new Int32Array(new SharedArrayBuffer(4));

process.on('message', (file) => {
  const deadline = performance.now() + FILE_LIMIT_MS;
  const printed = [];
  const supervisor = {
    printout: { room: Infinity, add: (_toStderr, bytes) => printed.push(Buffer.from(bytes)) },
    reserveHeap(bytes) {
      if (bytes > 2 ** 30) throw new Stop('memory');
    },
    reserveHost() {},
    check() {
      if (performance.now() > deadline) throw new Stop('time');
    },
    sleep(milliseconds) {
      Atomics.wait(nothing, 0, 0, Math.min(milliseconds, deadline - performance.now()));
      this.check();
    },
  };
  const machine = new TclMachine(module, false, library);
  const script = `set argv {-verbose {pass skip body error} -skip ${TOO_SLOW}}; source /tests/${file}`;
  let outcome = machine.take({ program: { script } }, supervisor);
  // Each `after` parks the script, and it goes on from its image.
  while (outcome.kind === 'waiting') {
    const image = machine.park();
    machine.forgetImage();
    Atomics.wait(nothing, 0, 0, outcome.wakeMs);
    outcome = machine.take({ image, answers: [] }, supervisor);
  }
  const abort = outcome.kind === 'stopped' ? `stopped: ${outcome.reason} ${outcome.detail}` : outcome.trace;
  process.send({ log: Buffer.concat(printed).toString(), abort });
});
