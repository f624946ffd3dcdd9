export type StopReason = 'time' | 'memory' | 'output' | 'stack' | 'exit' | 'cancelled' | 'crash';

/** Thrown by the host through the WebAssembly stack, where no Tcl `catch` can hold it. */
export class Stop {
  readonly reason: StopReason;
  readonly detail: string;

  constructor(reason: StopReason, detail: string = '') {
    this.reason = reason;
    this.detail = detail;
  }
}
