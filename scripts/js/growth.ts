// QuickJS's allocator takes the size of memory for the end of its heap. A restore cannot shrink memory, so every page
// ever grown would leak. This pass has it ask the host instead, which also enforces the limits before any page is used.
import { OP, WasmReader } from '../wasm/wasm-reader.ts';
import { counted, leb128, rewriteSections, SECTION, sized } from '../wasm/wasm-writer.ts';

const ZERO: number[] = [OP.i32Const, 0];

function redirectFunction(body: Uint8Array, grow: number[]): Buffer {
  const reader = new WasmReader(body);
  reader.skipLocals();
  const parts: Uint8Array[] = [];
  let copied = 0;
  while (!reader.done) {
    const start = reader.position;
    const opcode = reader.instruction();
    if (opcode !== OP.memoryGrow && opcode !== OP.memorySize) continue;
    // The size is what growing by nothing gives.
    parts.push(body.subarray(copied, start), Uint8Array.from(opcode === OP.memorySize ? [...ZERO, ...grow] : grow));
    copied = reader.position;
  }
  return sized([...parts, body.subarray(copied)]);
}

/** `imported` is the index of a function that takes a number of pages and a second, unused, argument. */
export function redirectGrowth(module: Uint8Array, imported: number): Buffer {
  const grow = [...ZERO, OP.call, ...leb128(imported)];
  return rewriteSections(module, (id, count, section) =>
    id === SECTION.code
      ? counted(count, ...Array.from({ length: count }, () => redirectFunction(section.sized(), grow)))
      : undefined,
  );
}
