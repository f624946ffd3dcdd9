import type { Body, BodyReader } from './engine.ts';

/** Takes a body before it is known who will read it, and passes it on once that is known. */
export class HeldBody implements BodyReader {
  #reader: BodyReader | undefined;
  /** Tells a reader of what came before it did. */
  #replay: ((reader: BodyReader) => void) | undefined;

  onBody(body: Body): void {
    if (this.#reader) this.#reader.onBody(body);
    else {
      const copy = body instanceof ArrayBuffer ? body.slice(0) : body;
      this.#replay = (reader: BodyReader): void => reader.onBody(copy);
    }
  }

  onTooLarge(): void {
    if (this.#reader) this.#reader.onTooLarge();
    else this.#replay = (reader: BodyReader): void => reader.onTooLarge();
  }

  passTo(reader: BodyReader): void {
    const replay = this.#replay;
    this.#reader = reader;
    this.#replay = undefined;
    replay?.(reader);
  }
}
