// Images, audio and resources, as a script holds them.
import type { Block, Media as Declared } from '../globals.d.ts';
import { bytesOf, fromBase64, toBase64 } from './bytes.ts';

/** The bytes of an image, a sound or a binary resource, in base64. */
export function dataOf(value: unknown): string | undefined {
  const { type, data, mimeType, resource } = (value ?? {}) as Block;
  if (type === 'resource') return typeof resource?.blob === 'string' ? resource.blob : undefined;
  const isMedia = (type === 'image' || type === 'audio') && typeof mimeType === 'string';
  return isMedia && typeof data === 'string' ? data : undefined;
}

export const isBinary = (value: unknown): value is Block => dataOf(value) !== undefined;

/** The text of a result that has bytes too. */
export class Media extends String implements Declared {
  readonly #content: Block[];

  constructor(text: string, content: Block[]) {
    super(text);
    this.#content = content;
  }

  get content(): Block[] {
    return this.#content;
  }

  get data(): string {
    return dataOf(this.#content.find(isBinary)) as string;
  }

  get mimeType(): string | undefined {
    const block = this.#content.find(isBinary);
    return (block?.resource ?? block)?.mimeType;
  }

  get bytes(): Uint8Array {
    return fromBase64(this.data);
  }
}

/** The blocks with bytes that a value stands for as an argument: the only one, or else a list. */
export function blocksToPass({ content }: Media): Block | Block[] {
  const blocks = content.filter(isBinary);
  return blocks.length === 1 ? (blocks[0] as Block) : blocks;
}

/** Returns `undefined` unless the value is bytes, a block of them, or a result or a resource with one such block. */
export function base64Of(value: unknown): string | undefined {
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return toBase64(bytesOf(value));
  const { content, contents } = (value ?? {}) as { content?: unknown; contents?: unknown };
  const resources = Array.isArray(contents) ? contents.map((resource) => ({ type: 'resource', resource })) : [value];
  const [only, other] = (Array.isArray(content) ? content : resources).filter(isBinary);
  return other ? undefined : dataOf(only);
}
