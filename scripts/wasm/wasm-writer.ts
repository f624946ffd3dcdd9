import { WasmReader } from './wasm-reader.ts';

export const SECTION = { type: 1, function: 3, global: 6, export: 7, code: 10 } as const;

const HEADER_BYTES = 8;

export function leb128(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...leb128(value >>> 7)];
}

/** Bytes that are preceded by their length. */
export function sized(parts: Uint8Array[]): Buffer {
  const body = Buffer.concat(parts);
  return Buffer.concat([Uint8Array.from(leb128(body.length)), body]);
}

export function counted(count: number, ...parts: Uint8Array[]): Uint8Array[] {
  return [Uint8Array.from(leb128(count)), ...parts];
}

/** `rewrite` gets each section in order, read as far as its count of entries. It gives new contents, or nothing. */
export function rewriteSections(
  module: Uint8Array,
  rewrite: (id: number, count: number, entries: WasmReader) => Uint8Array[] | undefined,
): Buffer {
  const reader = new WasmReader(module);
  const output: Uint8Array[] = [reader.take(HEADER_BYTES)];
  while (!reader.done) {
    const id = reader.byte();
    const content = reader.sized();
    const entries = new WasmReader(content);
    output.push(Uint8Array.of(id), sized(rewrite(id, entries.number(), entries) ?? [content]));
  }
  return Buffer.concat(output);
}
