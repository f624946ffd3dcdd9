import type { Body, BodyReader } from './engine.ts';

/** Takes the parts of a body that come before it is known who will read them, and passes them on once that is known. */
export class HeldBody implements BodyReader {
  readonly #parts: [part: Body, isLast: boolean][] = [];
  #room: number;
  #reader: BodyReader | undefined;

  constructor(maxBytes: number) {
    this.#room = maxBytes;
  }

  onData(part: Body, isLast: boolean): void {
    if (this.#reader) this.#reader.onData(part, isLast);
    // One part past the limit is enough for the reader to refuse the body.
    else if (this.#room >= 0) {
      this.#room -= part.byteLength;
      this.#parts.push([part.slice(0), isLast]);
    }
  }

  passTo(reader: BodyReader): void {
    this.#reader = reader;
    for (const [part, isLast] of this.#parts.splice(0)) reader.onData(part, isLast);
  }
}
