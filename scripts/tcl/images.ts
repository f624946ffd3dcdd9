import type { Answer, Image } from '../../src/scripting/engine/job.ts';
import { Interpreter, type Supervisor } from '../../src/scripting/tcl/wasm/interpreter.ts';
import type { TclStdlib } from '../../src/scripting/tcl/wasm/stdlib.ts';

/** Loads `clock`, and uses it once so that its procedures are compiled. */
const WARM_CLOCK = `
  clock format 0 -format {%Y-%m-%d %H:%M:%S}
  clock add [clock scan 2000-01-01 -format %Y-%m-%d] 1 day 1 month
`;

/** Loading leaves traces that a fresh tclsh would not show. */
const TIDY = 'unset -nocomplain ::errorInfo ::errorCode';

const unlimited: Supervisor = {
  maxMemoryBytes: Infinity,
  maxTextBytes: Infinity,
  check: (): void => {},
  ask: (): Answer => ({ failed: true, text: 'There is no host to ask during the build.' }),
  sleep: (): void => {},
  print: (_toStderr: boolean, bytes: Buffer): void => void process.stderr.write(Buffer.from(bytes)),
};

/** Starts Tcl once, here, so that no server ever has to. */
export function makeImages(
  module: WebAssembly.Module,
  library: TclStdlib,
  prelude: string,
): Record<'plain' | 'clock', Image> {
  const interpreter = new Interpreter(module, library);
  const imageAfter = (script: string): Image => {
    const evaluation = interpreter.evaluate(`${script}\n${TIDY}`, unlimited);
    if (evaluation.kind === 'error') throw new Error(evaluation.trace);
    return interpreter.snapshot();
  };
  interpreter.boot(unlimited);
  return {
    plain: imageAfter(prelude),
    clock: imageAfter(WARM_CLOCK),
  };
}
