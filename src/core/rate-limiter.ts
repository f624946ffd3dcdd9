import { nowMs } from '../base/clock.ts';

export interface Quota {
  /** Requests a second; 0 is any number. A second's worth may come at once. */
  rate: number;
  concurrency: number;
}

/** What one credential has used of the quota, which may change under it. */
export class RateLimiter {
  running = 0;
  readonly #quota: Quota;
  #spent = 0;
  #countedAt = 0;

  constructor(quota: Quota) {
    this.#quota = quota;
  }

  /** Counts a request, or says why it is one too many. */
  take(): string | undefined {
    const { rate, concurrency } = this.#quota;
    if (this.running >= concurrency)
      return `This credential has ${concurrency} calls running. Wait for one, or raise --max-concurrent.`;
    if (rate === 0) return undefined;
    const now = nowMs();
    this.#spent = Math.max(0, this.#spent - ((now - this.#countedAt) * rate) / 1000);
    this.#countedAt = now;
    if (this.#spent + 1 > rate)
      return `This credential may make ${rate} requests a second. Slow down, or raise --rate-limit.`;
    this.#spent++;
    return undefined;
  }
}
