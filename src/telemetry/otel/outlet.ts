// Where the spans and durations of one instance go, and what they may show.
import { randomUUID } from 'node:crypto';
import { stringifyExact } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { builtFile, loadModuleFile, VERSION } from '../../base/product.ts';
import { waitUntil } from '../../base/waiting.ts';
import { spellingsOf, withoutSecrets } from '../secrets.ts';
import { shownArguments } from '../shown-arguments.ts';
import { Collector } from './collector.ts';
import { destinationOf } from './destination.ts';
import { Durations } from './durations.ts';
import { copyOf, type Resource } from './records.ts';
import { SpanQueue } from './span-queue.ts';
import type { Variables } from './variables.ts';

/** How long the last spans and metrics may hold up an exit. */
const FLUSH_MS = 2000;
const MAX_TEXT_LENGTH = 500;
/** The other instrumentations of these conventions take the same values. */
const CAPTURE_CHOICES = ['false', 'no_content', 'event_only', 'true', 'span_only', 'span_and_event'] as const;

function resourceIn(variables: Variables): Resource {
  const given = Object.fromEntries(variables.pairs('RESOURCE_ATTRIBUTES'));
  const attributes = {
    'service.version': VERSION,
    // Without it, the cumulative metrics of two instances would overwrite each other.
    'service.instance.id': randomUUID(),
    ...given,
    'service.name': variables.text('SERVICE_NAME') ?? given['service.name'] ?? 'pinion',
  };
  return { attributes } as unknown as Resource;
}

export class Outlet {
  readonly resource: Resource;
  /** Each is unset while its signal is off. */
  spans: SpanQueue | undefined;
  durations: Durations | undefined;
  /** Whether spans have arguments and results. */
  readonly capturesContent: boolean;
  readonly #secrets: () => readonly string[];

  /** `secrets` gives the values that are secret wherever they stand. */
  constructor(variables: Variables, secrets: () => readonly string[]) {
    const official = loadModuleFile<typeof import('./serializers.ts')>(builtFile('otlp.cjs'));
    const [traces, metrics] = [destinationOf(variables, 'TRACES'), destinationOf(variables, 'METRICS')];
    const capture = variables.choice('INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT', CAPTURE_CHOICES);
    this.capturesContent = capture === 'true' || capture.startsWith('span');
    this.resource = resourceIn(variables);
    this.#secrets = secrets;
    if (traces) {
      const serializer = traces.isJson ? official.JsonTraceSerializer : official.ProtobufTraceSerializer;
      this.spans = new SpanQueue(new Collector(traces, serializer, this.shownText), variables);
    }
    if (metrics) {
      const serializer = metrics.isJson ? official.JsonMetricsSerializer : official.ProtobufMetricsSerializer;
      this.durations = new Durations(new Collector(metrics, serializer, this.shownText), variables, this.resource);
    }
    // A program may end without closing its Pinion.
    process.once('beforeExit', this.#flush);
  }

  /** The start of a text, with its secrets hidden. */
  readonly shownText = (text: string): string => {
    const shown = copyOf(withoutSecrets(text, MAX_TEXT_LENGTH, spellingsOf(this.#secrets())));
    return text.length > MAX_TEXT_LENGTH ? `${shown}…` : shown;
  };

  /** Arguments or a result as JSON, cut and hidden as in the audit log. */
  shownContent(content: object): string {
    return stringifyExact(shownArguments(content as JsonObject, this.#secrets()));
  }

  /** Sends what is left. Later spans go nowhere. */
  async close(): Promise<void> {
    const senders = [this.spans, this.durations].filter((sender) => sender !== undefined);
    process.off('beforeExit', this.#flush);
    for (const { collector } of senders) collector.isClosing = true;
    this.#flush();
    this.spans = undefined;
    this.durations = undefined;
    const isSent = (): boolean => senders.every(({ collector }) => collector.underWay === 0);
    await waitUntil(isSent, FLUSH_MS);
    for (const sender of senders) sender.close();
    // What was given up on is reported before the process exits.
    await waitUntil(isSent, FLUSH_MS);
  }

  readonly #flush = (): void => {
    this.spans?.flush();
    this.durations?.flush();
  };
}
