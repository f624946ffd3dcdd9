import { closeSync, fstatSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { stringifyExact } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { log, writeToStderr } from '../base/log.ts';
import type { Reason } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';
import { type Call, type CallOutcome, TOOL_CALL } from '../core/call.ts';
import type { CallRecord } from './history/record.ts';

/** A full disk may take only part of a line, which would spoil the next one. */
function removeTornLine(descriptor: number, length: number): void {
  try {
    if (length > 0) ftruncateSync(descriptor, fstatSync(descriptor).size - length);
  } catch {
    // A pipe or an append-only file cannot be cut.
  }
}

/** Gives what the log may hold of a call's arguments. */
export type ShowArguments = (args: JsonObject) => unknown;

export function lineOf(
  call: Call,
  outcome: CallOutcome,
  reason: Reason | undefined,
  milliseconds: number,
  showArguments: ShowArguments | undefined,
): string {
  const { method, name, target, caller, nesting, grantedBy, decision, args } = call;
  const entry = {
    time: new Date().toISOString(),
    caller: caller.id,
    tool: name,
    outcome,
    reason,
    duration_ms: Math.round(milliseconds * 1000) / 1000,
    depth: nesting?.depth ?? 0,
    granted_by: grantedBy,
    method: method === TOOL_CALL ? undefined : method,
    server: target?.group,
    id: call.id,
    parent: call.parent?.id,
    run: call.client?.run?.id,
    decision: decision?.outcome,
    rule: decision?.rule,
    decided_by: decision?.by,
    approval: decision?.approval,
    // A refusal may quote the name that was asked for, or an argument.
    ...(outcome === 'refused' && (showArguments?.({ message: call.failure?.message() }) as JsonObject | undefined)),
    // A call that was refused early has not read its arguments.
    arguments: typeof args === 'function' ? undefined : showArguments?.(args),
  };
  return `${stringifyExact(entry)}\n`;
}

/** Writes one JSON line for each call. Results may hold secrets and are left out, as are arguments by default. */
export class AuditLog {
  readonly #descriptor: number | undefined;
  readonly flush = (): void => this.#write();
  #pending = '';
  #failing = false;

  /** `-` is stderr. */
  constructor(path: string) {
    try {
      this.#descriptor = path === '-' ? undefined : openSync(path, 'a', 0o600);
    } catch (error) {
      throw new UserError(
        `Cannot open the audit log: ${(error as Error).message}. Make its folder, or change --audit-log.`,
      );
    }
    process.on('exit', this.flush);
  }

  /** For another process to write to. */
  get descriptor(): number {
    return this.#descriptor ?? 2;
  }

  record(call: Call, outcome: CallOutcome, milliseconds: number, showArguments: ShowArguments | undefined): void {
    if (call.isCounted(outcome)) this.#add(lineOf(call, outcome, call.failure?.reason, milliseconds, showArguments));
  }

  recordOccurrence({ time, caller, tool, outcome, reason, message, count, id, run }: CallRecord): void {
    // The line of the call itself says who answered.
    if (tool.startsWith('(approvals ')) return;
    const more = { duration_ms: 0, depth: 0, id: id ?? crypto.randomUUID(), run };
    this.#add(`${JSON.stringify({ time, caller, tool, outcome, reason, ...more, message, count })}\n`);
  }

  recordLines(lines: string[]): void {
    this.#add(lines.join(''));
    this.flush();
  }

  /** A host that a sandbox was kept from. */
  recordRefusedHost(caller: string, host: string, setting: string): void {
    const time = new Date().toISOString();
    this.#add(
      `${JSON.stringify({ time, caller, tool: '(network)', outcome: 'refused', host, setting, reason: 'denied' })}\n`,
    );
  }

  close(): void {
    this.#write();
    process.off('exit', this.flush);
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  /** The lines from one turn of the event loop go in one write. */
  #add(line: string): void {
    if (this.#pending === '') setImmediate(this.flush);
    this.#pending += line;
  }

  #write(): void {
    const text = this.#pending;
    this.#pending = '';
    if (text === '') return;
    if (this.#descriptor === undefined) writeToStderr(text);
    else this.#append(this.#descriptor, Buffer.from(text));
  }

  #append(descriptor: number, lines: Buffer): void {
    let written = 0;
    try {
      while (written < lines.length) written += writeSync(descriptor, lines, written);
      this.#failing = false;
    } catch (error) {
      const whole = written === 0 ? 0 : lines.lastIndexOf('\n', written - 1) + 1;
      removeTornLine(descriptor, written - whole);
      if (!this.#failing) {
        log('error', `the audit log cannot be written, so its lines follow here: ${(error as Error).message}`);
      }
      this.#failing = true;
      writeToStderr(lines.toString('utf8', whole));
    }
  }
}
