import { findProgram } from '../../../sandbox/environment.ts';

export const NO_TCLSH =
  'The tcl runtime needs tclsh 8.6, and none is on the PATH. Install it (Debian and Ubuntu: apt install tcl), or use --runtime wasm.';

export function findTclsh(): string | undefined {
  return findProgram('tclsh8.6') ?? findProgram('tclsh');
}
