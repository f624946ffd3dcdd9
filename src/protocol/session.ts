import type { LogLevel } from '../registry/tool.ts';
import type { Call } from './call.ts';
import type { RequestId } from './jsonrpc.ts';

/** What is remembered of one caller between its messages. */
export class Session {
  /** Until a legacy caller sets a level, it gets no logs. */
  logLevel: LogLevel | undefined;
  /** A set, as a careless caller may have two requests under one id. */
  readonly calls: Set<Call> = new Set();

  cancel(id: RequestId): void {
    for (const call of this.calls) if (call.id === id) call.cancel();
  }

  cancelAll(): void {
    for (const call of this.calls) call.cancel();
  }
}
