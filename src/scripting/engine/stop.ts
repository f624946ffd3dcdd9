export type StopReason = 'time' | 'memory' | 'output' | 'stack' | 'exit' | 'cancelled' | 'crash' | 'unsaved';

/** What Tcl says when it panics for want of memory. */
export const OUT_OF_MEMORY = /unable to (re)?alloc|max (size|length) .*exceeded|out of memory/i;

/** Thrown by the host through the WebAssembly stack, where no Tcl `catch` can hold it. */
export class Stop {
  readonly reason: StopReason;
  readonly detail: string;

  constructor(reason: StopReason, detail: string = '') {
    this.reason = reason;
    this.detail = detail;
  }
}
