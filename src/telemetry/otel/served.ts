// The spans of what Pinion serves. A client's request and the call that it asks for are one span.
import type { JsonObject } from '../../base/json.ts';
import { type Call, TOOL_CALL, UNKNOWN } from '../../core/call.ts';
import { McpError } from '../../core/errors.ts';
import { effectOf } from '../../core/journal/targets.ts';
import { type Failure, rpcFailure, uriIn } from './conventions.ts';
import type { Attributes } from './records.ts';
import { OpenSpan } from './span.ts';

export class ServedSpan extends OpenSpan {
  /** Unset for a request that makes no call. */
  call: Call | undefined;
  /** Once the call has ended, its result or what it threw. */
  value: unknown;
  /** The call's place in a run, which is the same in each life. */
  placeInRun: string | undefined;

  /** A run's script is entered again in each life, and is one span, which the last life ends. */
  protected override get seed(): string | undefined {
    return this.isScriptOfRun ? this.placeInRun : undefined;
  }

  get isScriptOfRun(): boolean {
    const { call } = this;
    if (this.placeInRun === undefined || !call?.isAdmitted || !call.target) return false;
    return effectOf(call.target, call.args as JsonObject) === 'delegates';
  }

  /** The name of the tool or prompt, if it is a real one. */
  get subject(): string {
    const { method, target, written, args } = this.call as Call;
    if (target === undefined) return UNKNOWN;
    if (method !== TOOL_CALL) return (args as JsonObject).name as string;
    return written === target.alias ? written : target.name;
  }

  /** What went wrong in the call. */
  failure(attributes: Attributes): Failure | undefined {
    const { call, value } = this;
    if (call?.failure === undefined) return undefined;
    if (value instanceof McpError) return rpcFailure(attributes, value);
    const { reason } = call.failure;
    // The message of a tool's failure is its result.
    const message = this.outlet.capturesContent ? call.failure.message() : reason;
    return { type: call.method === TOOL_CALL ? 'tool_error' : reason, message };
  }

  details(): Partial<Attributes> {
    const { call, value, outlet } = this;
    if (call === undefined) return {};
    const { method, args, caller, client, failure } = call;
    const uri = uriIn(method, args as JsonObject);
    const captures = outlet.capturesContent && method === TOOL_CALL;
    return {
      'pinion.caller': caller.id,
      'pinion.run': client?.run?.id,
      'pinion.reason': failure?.reason,
      'mcp.resource.uri': uri && outlet.shownText(uri),
      // A call that was refused early has not read its arguments.
      'gen_ai.tool.call.arguments': captures && typeof args !== 'function' ? outlet.shownContent(args) : undefined,
      'gen_ai.tool.call.result': captures && value && !failure ? outlet.shownContent(value) : undefined,
    };
  }
}
