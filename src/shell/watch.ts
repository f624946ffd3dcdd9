import { Screen } from './screen.ts';

const PROGRESS_EVERY_MS = 100;
const PROGRESS_BYTES = 16 * 1024;

/** One caller's wait for a command: when it ends, and the output that is passed on meanwhile. */
export class Watch {
  readonly ended: Promise<void>;
  end!: () => void;
  readonly #onProgress: (text: string) => void;
  readonly #quietMs: number | undefined;
  #recent: Buffer = Buffer.alloc(0);
  #progress: NodeJS.Timeout | undefined;
  #quiet: NodeJS.Timeout | undefined;

  /** With `quietMs`, it also ends once output has come and then paused for that long. */
  constructor(timeoutMs: number, onProgress: (text: string) => void, quietMs?: number) {
    this.#onProgress = onProgress;
    this.#quietMs = quietMs;
    this.ended = new Promise((resolve) => {
      const timeout = setTimeout(() => this.end(), timeoutMs);
      this.end = (): void => {
        for (const timer of [timeout, this.#progress, this.#quiet]) clearTimeout(timer);
        resolve();
      };
    });
  }

  printed(bytes: Buffer): void {
    // Of a flood, progress shows only the start of each interval.
    if (this.#recent.length < PROGRESS_BYTES) this.#recent = Buffer.concat([this.#recent, bytes]);
    this.#progress ??= setTimeout(() => this.#report(), PROGRESS_EVERY_MS);
    if (this.#quietMs !== undefined) this.#quiet = this.#quiet?.refresh() ?? setTimeout(this.end, this.#quietMs);
  }

  #report(): void {
    const screen = new Screen(PROGRESS_BYTES);
    screen.write(this.#recent);
    this.#recent = Buffer.alloc(0);
    this.#progress = undefined;
    this.#onProgress(screen.take());
  }
}
