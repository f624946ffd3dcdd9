import type { Collector } from './collector.ts';
import type { SpanRecord } from './records.ts';
import type { Variables } from './variables.ts';

/** With one batch at a time, a busy script would outrun a healthy collector. */
const MAX_BATCHES_UNDER_WAY = 4;
const DEFAULT_QUEUE_SIZE = 2048;
const DEFAULT_BATCH_SIZE = 512;
const DEFAULT_DELAY_MS = 5000;

/** Holds a bounded number of ended spans, and sends them in batches. */
export class SpanQueue {
  readonly collector: Collector<SpanRecord[]>;
  readonly #spans: SpanRecord[] = [];
  readonly #maxSize: number;
  readonly #batchSize: number;
  readonly #delayMs: number;
  #timer: NodeJS.Timeout | undefined;
  /** Whether a batch goes even if it is not full. */
  #isDue = false;

  constructor(collector: Collector<SpanRecord[]>, variables: Variables) {
    this.collector = collector;
    this.#maxSize = Math.floor(variables.number('BSP_MAX_QUEUE_SIZE', DEFAULT_QUEUE_SIZE));
    const batchSize = Math.floor(variables.number('BSP_MAX_EXPORT_BATCH_SIZE', DEFAULT_BATCH_SIZE));
    this.#batchSize = Math.min(batchSize, this.#maxSize);
    this.#delayMs = variables.number('BSP_SCHEDULE_DELAY', DEFAULT_DELAY_MS, 0);
  }

  add(span: SpanRecord): void {
    if (this.#spans.length === this.#maxSize) {
      this.collector.lost('they come faster than it takes them, and the queue (OTEL_BSP_MAX_QUEUE_SIZE) is full');
      return;
    }
    // The call that fills a batch does not wait for its encoding.
    if (this.#spans.push(span) === this.#batchSize) setImmediate(this.#send);
    this.#timer ??= setTimeout(this.flush, this.#delayMs).unref();
  }

  readonly flush = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isDue = true;
    this.#send();
  };

  close(): void {
    this.#spans.length = 0;
    this.collector.close();
  }

  readonly #send = (): void => {
    const least = this.#isDue ? 1 : this.#batchSize;
    while (this.#spans.length >= least && this.collector.underWay < MAX_BATCHES_UNDER_WAY) {
      void this.collector.send(this.#spans.splice(0, this.#batchSize)).then(this.#send);
    }
    if (this.#spans.length === 0) this.#isDue = false;
  };
}
