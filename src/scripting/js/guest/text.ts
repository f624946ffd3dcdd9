import { bytesOf, fromBase64, toBase64 } from './bytes.ts';
import { define, useService, useTextService } from './host.ts';

const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

/** Where a UTF-8 character starts that the bytes end in the middle of. If there is none, their length. */
function endOfWholeCharacters(bytes: Uint8Array): number {
  let start = bytes.length - 1;
  while (start > bytes.length - 4 && isContinuation(bytes[start])) start--;
  const length = Math.clz32(~((bytes[start] ?? 0) << 24));
  return length <= 4 && start + length > bytes.length ? start : bytes.length;
}

class TextEncoder {
  readonly encoding = 'utf-8';

  encode(text: unknown = ''): Uint8Array {
    return fromBase64(useTextService('encode', String(text).toWellFormed()));
  }

  encodeInto(text: string, destination: Uint8Array): { read: number; written: number } {
    const start = this.encode(text).subarray(0, destination.length);
    const bytes = start.subarray(0, endOfWholeCharacters(start));
    destination.set(bytes);
    return { read: new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes).length, written: bytes.length };
  }
}

class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  /** In a stream: the start of a character that the last chunk did not finish. */
  #unfinished: Uint8Array = new Uint8Array();
  #hasBegun = false;

  constructor(label: string = 'utf-8', { fatal, ignoreBOM }: { fatal?: boolean; ignoreBOM?: boolean } = {}) {
    this.encoding = label === 'utf-8' ? label : useService('encodingOf', String(label));
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  decode(source: unknown = new Uint8Array(), { stream = false }: { stream?: boolean } = {}): string {
    if (stream && this.encoding !== 'utf-8') throw new TypeError('Only utf-8 can be streamed. Decode the bytes whole.');
    const chunk = bytesOf(source);
    const bytes = new Uint8Array(this.#unfinished.length + chunk.length);
    bytes.set(this.#unfinished);
    bytes.set(chunk, this.#unfinished.length);
    const end = stream ? endOfWholeCharacters(bytes) : bytes.length;
    const settings = [this.encoding, this.fatal, this.ignoreBOM || this.#hasBegun].map(String);
    this.#unfinished = bytes.slice(end);
    this.#hasBegun = stream && (this.#hasBegun || end > 0);
    return useTextService('decode', toBase64(bytes.subarray(0, end)), ...settings);
  }
}

define(globalThis, { TextEncoder, TextDecoder });
