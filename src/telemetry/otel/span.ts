import type { JsonObject } from '../../base/json.ts';
import { reasonOf } from '../../base/reasons.ts';
import { McpError } from '../../core/errors.ts';
import type { ClientSpan, HttpSending, McpSending, Span, TraceFields } from '../../core/span.ts';
import {
  addServer,
  addTransport,
  type Failure,
  KIND,
  mcpOperation,
  type Operation,
  rpcFailure,
  uriIn,
} from './conventions.ts';
import type { Outlet } from './outlet.ts';
import { type Attributes, hrTime, SCOPE, type SpanRecord, syncedNowMs } from './records.ts';
import { fieldsOf, newId, type Remote, type Trace } from './trace-context.ts';

const STATUS = { unset: 0, error: 2 } as const;
const NONE: never[] = [];

type SpanContext = ReturnType<SpanRecord['spanContext']>;

/** Where a span stands in its trace. */
export interface Place {
  readonly trace: Trace;
  readonly parent?: { readonly spanId: string };
  readonly link?: Remote;
}

function contextOf({ traceId, isSampled, tracestate }: Remote | Trace, spanId: string, isRemote: boolean): SpanContext {
  const traceState = tracestate === undefined ? undefined : { serialize: (): string => tracestate };
  return { traceId, spanId, traceFlags: Number(isSampled), traceState, isRemote } as SpanContext;
}

/** A closure that was made in a span's method would keep the span, and so its call, in the queue. */
const constant = (context: SpanContext) => (): SpanContext => context;

const unanswered = (error: Error): Failure => ({ type: reasonOf(error) ?? '_OTHER', message: error.message });

export class OpenSpan implements Span {
  readonly place: Place;
  /** On the clock of `nowMs`. */
  began: number = syncedNowMs();
  protected readonly outlet: Outlet;
  #id: string | undefined;

  constructor(outlet: Outlet, place: Place, seed?: string) {
    this.outlet = outlet;
    this.place = place;
    if (seed !== undefined) this.#id = newId(8, seed);
  }

  get spanId(): string {
    this.#id ??= newId(8, this.seed);
    return this.#id;
  }

  /** Set for a span that has the same id in every process. */
  protected get seed(): string | undefined {
    return undefined;
  }

  get fields(): TraceFields | undefined {
    return this.outlet.spans && fieldsOf(this.place.trace, this.spanId);
  }

  get placeOfChild(): Place {
    return { trace: this.place.trace, parent: this };
  }

  toServer({ server, url, revision, id, method, params }: McpSending): ClientSpan<JsonObject> {
    const span = new OpenSpan(this.outlet, this.placeOfChild);
    const { name, attributes } = mcpOperation(method, params.name as string | undefined);
    addTransport(attributes, revision, url !== undefined);
    addServer(attributes, server, url);
    const uri = uriIn(method, params);
    const details = (): Partial<Attributes> => ({
      'jsonrpc.request.id': String(id),
      'mcp.resource.uri': uri && this.outlet.shownText(uri),
    });
    const end = (failure: Failure | undefined): void =>
      span.end({ name, kind: KIND.client, histogram: 'mcp.client.operation.duration', attributes, details, failure });
    return {
      fields: span.fields,
      answered: ({ isError }: JsonObject): void => end(isError ? { type: 'tool_error' } : undefined),
      failed: (error: Error): void =>
        end(error instanceof McpError ? rpcFailure(attributes, error) : unanswered(error)),
    };
  }

  toApi({ server, url, method, template }: HttpSending): ClientSpan<number> {
    const span = new OpenSpan(this.outlet, this.placeOfChild);
    const name = `${method} ${template}`;
    const attributes: Attributes = { 'http.request.method': method, 'url.template': template };
    addServer(attributes, server, url);
    const details = (): Attributes => ({ 'url.scheme': url.protocol.slice(0, -1) });
    const end = (failure: Failure | undefined): void =>
      span.end({ name, kind: KIND.client, histogram: 'http.client.request.duration', attributes, details, failure });
    return {
      fields: span.fields,
      answered: (status: number): void => {
        attributes['http.response.status_code'] = status;
        end(status >= 400 ? { type: String(status) } : undefined);
      },
      failed: (error: Error): void => end(unanswered(error)),
    };
  }

  end({ name, kind, histogram, attributes, details, failure }: Operation): void {
    const { outlet } = this;
    const { trace, parent, link } = this.place;
    const now = syncedNowMs();
    if (failure) attributes['error.type'] = failure.type;
    outlet.durations?.add(histogram, attributes, now - this.began);
    if (!trace.isSampled || outlet.spans === undefined) return;
    for (const [key, value] of Object.entries(details())) if (value !== undefined) attributes[key] = value;
    const record: Omit<SpanRecord, 'duration' | 'ended'> = {
      name,
      kind,
      spanContext: constant(contextOf(trace, this.spanId, false)),
      parentSpanContext: parent && contextOf(trace, parent.spanId, !(parent instanceof OpenSpan)),
      startTime: hrTime(this.began),
      endTime: hrTime(now),
      status: failure
        ? { code: STATUS.error, message: failure.message && outlet.shownText(failure.message) }
        : { code: STATUS.unset },
      attributes,
      links: link ? [{ context: contextOf(link, link.spanId, true) }] : NONE,
      events: NONE,
      resource: outlet.resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    };
    outlet.spans.add(record as SpanRecord);
  }
}
