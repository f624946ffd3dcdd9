import type { Tree } from '@yowasp/clang';

/** Runs clang, which is itself WebAssembly and sees only a tree of files in memory. Returns the file it made. */
export async function clang(args: string[], files: Tree): Promise<Uint8Array> {
  const { commands, runLLVM } = await import('@yowasp/clang');
  // A run with no arguments only loads the compiler. Any other first run would print its loading progress.
  await runLLVM(null as never, {}, { fetchProgress: (): void => {} });
  const tree = await commands.clang([...args, '-o', 'output'], files, { decodeASCII: false });
  return tree?.output as Uint8Array;
}
