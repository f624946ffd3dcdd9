import type { BodyReader } from './engine.ts';

/** Gathers a body that comes in parts. Past the limit it refuses once, and discards the rest. */
export class BodyParts {
  readonly #reader: BodyReader;
  #room: number;
  #parts: Uint8Array[] = [];

  constructor(maxBytes: number, reader: BodyReader) {
    this.#room = maxBytes;
    this.#reader = reader;
  }

  add(part: Uint8Array): void {
    if (this.#room < 0) return;
    this.#room -= part.length;
    if (this.#room >= 0) this.#parts.push(part);
    else {
      this.#parts = [];
      this.#reader.onTooLarge();
    }
  }

  end(): void {
    const parts = this.#parts;
    this.#parts = [];
    if (this.#room >= 0) this.#reader.onBody(parts.length === 1 ? (parts[0] as Uint8Array) : Buffer.concat(parts));
  }
}
