import type * as Sucrase from 'sucrase';
import { loadPackage } from '../../base/product.ts';
import type { Supervisor } from '../engine/machine/supervisor.ts';

/** Asking for this much also keeps the parser, which nothing can interrupt, off the main thread. */
const PARSER_BYTES = 2 ** 20;
const BYTES_PER_CHARACTER = 100;

export interface SyntaxProblem {
  message: string;
  line: number;
}

/** `new Set<string>(names)` is JavaScript too, with another meaning. So this must be asked before any parser is. */
export function mayHaveTypeArguments(source: string): boolean {
  return /[\w\]}>'"]>\(/.test(source) && source.includes('<');
}

/** The same program without its types, line for line. */
export function stripTypes(source: string, supervisor: Supervisor): string | SyntaxProblem {
  supervisor.reserveHost(PARSER_BYTES + BYTES_PER_CHARACTER * source.length);
  const { transform } = loadPackage<typeof Sucrase>('sucrase');
  try {
    return transform(source, { transforms: ['typescript'], disableESTransforms: true, keepUnusedImports: true }).code;
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number } };
    return { message: `SyntaxError: ${message.replace(/ \(\d+:\d+\)$/, '')}`, line: loc?.line ?? 0 };
  }
}
