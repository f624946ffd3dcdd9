import { TclMachine } from '../../src/scripting/tcl/wasm/machine.ts';
import type { TclStdlib } from '../../src/scripting/tcl/wasm/stdlib.ts';
import { UNLIMITED } from '../wasm/unlimited.ts';

/** Loads `clock`, and uses it once so that its procedures are compiled. */
const WARM_CLOCK = `
  clock format 0 -format {%Y-%m-%d %H:%M:%S}
  clock add [clock scan 2000-01-01 -format %Y-%m-%d] 1 day 1 month
`;

/** Loading leaves traces that a fresh tclsh would not show. */
const TIDY = 'unset -nocomplain ::errorInfo ::errorCode';

/** Starts Tcl once, here, so that no server ever has to. */
export function makeImages(
  module: WebAssembly.Module,
  library: TclStdlib,
  prelude: string,
): Record<'plain' | 'clock', Int32Array> {
  const machine = new TclMachine(module, false, library);
  const imageAfter = (script: string): Int32Array => {
    const outcome = machine.runInPlace(`${script}\n${TIDY}`);
    if (outcome.kind === 'error') throw new Error(outcome.trace);
    return machine.memory.copyWhole();
  };
  machine.boot(UNLIMITED);
  return {
    plain: imageAfter(prelude),
    clock: imageAfter(WARM_CLOCK),
  };
}
