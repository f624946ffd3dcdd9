export type StopReason = 'time' | 'memory' | 'budget' | 'output' | 'stack' | 'exit' | 'cancelled' | 'crash' | 'unsaved';

/** Matches Tcl's panic messages for running out of memory. */
export const OUT_OF_MEMORY = /unable to (re)?alloc|max (size|length) .*exceeded|out of memory/i;

/** Thrown to end a script. It unwinds the WebAssembly stack, so Tcl's `catch` cannot intercept it. */
export class Stop {
  readonly reason: StopReason;
  readonly detail: string;

  constructor(reason: StopReason, detail: string = '') {
    this.reason = reason;
    this.detail = detail;
  }
}
