// A child of run.ts: runs each test file that it is sent in a fresh interpreter, with the files mounted at /tests.
import { packLibrary } from '../../scripts/tcl/library.ts';
import { Stop } from '../../src/scripting/engine/stop.ts';
import { freshImage, loadModule } from '../../src/scripting/tcl/wasm/images.ts';
import { Interpreter } from '../../src/scripting/tcl/wasm/interpreter.ts';
import { TclStdlib } from '../../src/scripting/tcl/wasm/stdlib.ts';

const FILE_LIMIT_MS = 300_000;
/** Compiles a pattern of 32,000 different characters, to see it refused. That is slow in any Tcl. */
const TOO_SLOW = 'regexp-22.5';

const module = loadModule(false);
const library = new TclStdlib(packLibrary(process.argv[2], { tcl: 'library', tests: 'tests' }));
const nothing = new Int32Array(new SharedArrayBuffer(4));

process.on('message', (file) => {
  const deadline = performance.now() + FILE_LIMIT_MS;
  const printed = [];
  const supervisor = {
    maxMemoryBytes: 2 ** 30,
    maxTextBytes: Infinity,
    check() {
      if (performance.now() > deadline) throw new Stop('time');
    },
    sleep(milliseconds) {
      Atomics.wait(nothing, 0, 0, Math.min(milliseconds, deadline - performance.now()));
      this.check();
    },
    print: (_toStderr, bytes) => printed.push(Buffer.from(bytes)),
  };
  const interpreter = new Interpreter(module, library);
  interpreter.restore(freshImage(''));
  interpreter.seed();
  let abort: string | undefined;
  try {
    abort = interpreter.evaluate(
      `set argv {-verbose {pass skip body error} -skip ${TOO_SLOW}}; source /tests/${file}`,
      supervisor,
    ).trace;
  } catch ({ reason, detail }) {
    abort = `stopped: ${reason} ${detail}`;
  }
  process.send({ log: Buffer.concat(printed).toString(), abort });
});
