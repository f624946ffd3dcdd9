// Begins and ends the span of each request and call.
import { sharedNow } from '../../base/clock.ts';
import type { JsonObject } from '../../base/json.ts';
import { type Call, type CallOutcome, TOOL_CALL, UNKNOWN } from '../../core/call.ts';
import type { McpClient, RunState } from '../../core/client.ts';
import type { Registry } from '../../core/registry.ts';
import type { RequestEnd, TracedRequest, Tracer } from '../../core/tracer.ts';
import { addTransport, type Failure, KIND, mcpOperation, rpcFailure } from './conventions.ts';
import { Outlet } from './outlet.ts';
import { type Attributes, copyOf } from './records.ts';
import { type Sampler, samplerIn } from './sampler.ts';
import { ServedSpan } from './served.ts';
import { OpenSpan, type Place } from './span.ts';
import type { Environment } from './switch.ts';
import { baggageIn, newId, remoteIn } from './trace-context.ts';
import { Variables } from './variables.ts';

const MAX_ID_LENGTH = 128;
const PROPAGATORS = /^(tracecontext\s*,\s*baggage|baggage\s*,\s*tracecontext)$/i;
const CANCELLED: Failure = { type: 'cancelled' };

export class OtelTracer implements Tracer {
  readonly #outlet: Outlet;
  readonly #sampler: Sampler;
  readonly #registry: Registry;

  /** `secrets` gives the values that are secret wherever they stand. */
  constructor(env: Environment, registry: Registry, secrets: () => readonly string[]) {
    const variables = new Variables(env);
    this.#outlet = new Outlet(variables, secrets);
    this.#sampler = samplerIn(variables);
    this.#registry = registry;
    if (!PROPAGATORS.test(variables.text('PROPAGATORS') ?? 'tracecontext,baggage')) {
      variables.report('OTEL_PROPAGATORS is not followed: Pinion always uses tracecontext and baggage.');
    }
  }

  received(method: string, params: JsonObject, request: TracedRequest): RequestEnd {
    const { httpHeaders } = request.exchange;
    const span = new ServedSpan(this.#outlet, this.#placeFrom(request.meta, httpHeaders));
    request.work.span = span;
    return (error?: Parameters<RequestEnd>[0]): void => {
      // A request that brings answers has taken over an earlier request's work.
      const served = request.work.span as ServedSpan;
      const { name, attributes } = mcpOperation(method, served.call ? served.subject : this.#toolIn(method, params));
      addTransport(attributes, request.revision, httpHeaders !== undefined);
      const details = (): Partial<Attributes> => ({
        'pinion.caller': request.work.caller.id,
        'jsonrpc.request.id': copyOf(String(request.id).slice(0, MAX_ID_LENGTH)),
        ...served.details(),
      });
      const failure =
        error === 'cancelled' ? CANCELLED : error ? rpcFailure(attributes, error) : served.failure(attributes);
      span.end({ name, kind: KIND.server, histogram: 'mcp.server.operation.duration', attributes, details, failure });
    };
  }

  began(call: Call): void {
    const span = call.answersClient ? (call.span as ServedSpan) : this.#spanOf(call);
    span.call = call;
    call.span = span;
  }

  ended(call: Call, outcome: CallOutcome, value: unknown): void {
    const span = call.span as ServedSpan;
    span.value = value;
    const isEnteredAgain = call.client?.run?.isLeft && (span.isScriptOfRun || !call.isAdmitted);
    if (call.answersClient || isEnteredAgain || !call.isCounted(outcome)) return;
    const { name, attributes } = mcpOperation(call.method, span.subject);
    const failure = span.failure(attributes);
    const details = (): Partial<Attributes> => span.details();
    span.end({ name, kind: KIND.internal, histogram: 'pinion.call.duration', attributes, details, failure });
  }

  stopped({ run, meta }: McpClient & { run: RunState }, tool: string, message: string): void {
    const span = new OpenSpan(this.#outlet, this.#placeFrom(meta, undefined, run.id), run.id);
    span.began -= sharedNow() - run.createdAt;
    const { name, attributes } = mcpOperation(TOOL_CALL, tool);
    const details = (): Attributes => ({ 'pinion.run': run.id });
    const failure = { type: 'tool_error', message };
    span.end({ name, kind: KIND.internal, histogram: 'pinion.call.duration', attributes, details, failure });
  }

  close(): Promise<void> {
    return this.#outlet.close();
  }

  /** A request for a task names a tool, and leaves the call to a run. */
  #toolIn(method: string, { name }: JsonObject): string | undefined {
    return method === TOOL_CALL ? (this.#registry.find(name as string)?.name ?? UNKNOWN) : undefined;
  }

  #spanOf({ span: above, client, journal }: Call): ServedSpan {
    const parent = above as OpenSpan | undefined;
    const run = client?.run;
    const span = new ServedSpan(
      this.#outlet,
      parent?.placeOfChild ?? this.#placeFrom(client?.meta, undefined, run?.id),
    );
    if (run && journal) span.placeInRun = parent ? `${parent.spanId} ${journal.key}` : run.id;
    if (run && !parent) span.began -= sharedNow() - run.createdAt;
    return span;
  }

  /** `_meta` has the parent, and the HTTP request is then only a link. Without either, a trace begins here. */
  #placeFrom(meta: JsonObject | undefined, headers?: ReadonlyMap<string, string>, seed?: string): Place {
    const inMeta = remoteIn(meta?.traceparent, meta?.tracestate);
    const inHeader = remoteIn(headers?.get('traceparent'), headers?.get('tracestate'));
    const parent = inMeta ?? inHeader;
    const traceId = parent?.traceId ?? newId(16, seed);
    const baggage = baggageIn(meta?.baggage ?? headers?.get('baggage'));
    const trace = { traceId, isSampled: this.#sampler(traceId, parent), tracestate: parent?.tracestate, baggage };
    return { trace, parent, link: inHeader?.spanId === parent?.spanId ? undefined : inHeader };
  }
}
