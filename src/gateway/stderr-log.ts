import { log } from '../base/log.ts';
import type { ServerConfig } from './format.ts';
import { redact } from './secrets.ts';

const TAIL_LENGTH = 8192;
const SHOWN_LINES = 20;

/** What a child has said on stderr, and how it last failed. Secrets are hidden in all that leaves here. */
export class StderrLog {
  lastError: string | undefined;
  readonly #config: ServerConfig;
  #tail = '';

  constructor(config: ServerConfig) {
    this.#config = config;
  }

  get tail(): string[] {
    const lines = redact(this.#tail, this.#config).split(/\r?\n/);
    // The cut may have fallen inside a secret.
    if (this.#tail.length === TAIL_LENGTH) lines.shift();
    return lines.filter((line) => line.trim() !== '').slice(-SHOWN_LINES);
  }

  append(text: string): void {
    this.#tail = (this.#tail + text).slice(-TAIL_LENGTH);
  }

  failed(reason: string, givesUp: boolean): void {
    this.lastError = redact(reason, this.#config);
    const next = givesUp ? 'It is marked failed.' : 'It will be tried again.';
    log('warning', `the server ${this.#config.id} failed: ${this.lastError}. ${next}`);
  }

  explain(error: Error): string {
    const message = error.message.replace(/\.$/, '');
    return `${redact(message, this.#config)}.`;
  }
}
