// Packs the command line into one file of parts, so that a start compiles only what every run needs.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { type BuildOptions, build, type Metafile, type Plugin, type TransformOptions, transformSync } from 'esbuild';

const ENTRY = 'src/cli/main.ts';

/** esbuild splits only ES modules, which Node starts later and larger. */
const TO_COMMON_JS: TransformOptions = {
  format: 'cjs',
  supported: { 'dynamic-import': false },
  minifyWhitespace: true,
};

/**
 * esbuild would define a getter for each export at once, and copy it behind a second one. A part gives a function that
 * defines them instead, so a start that imports no other part pays nothing for the hundreds that the main one has.
 */
const EXPORTS = /(__export\(\w+,\{[^}]*\}\));module\.exports=__toCommonJS\((\w+)\)/;

/** A part's name, as the others import it. */
const nameOf = (path: string): string => `./${basename(path)}`;

/** The files that the entry reaches without a dynamic import. */
function eagerFiles({ inputs }: Metafile): Set<string> {
  const files = new Set([ENTRY]);
  for (const file of files) {
    for (const { path, kind, external } of inputs[file]?.imports ?? []) {
      if (kind !== 'dynamic-import' && !external) files.add(path);
    }
  }
  return files;
}

/**
 * esbuild groups files by the entries that reach them, which would cut the eager files into dozens of parts. Once every
 * lazy file imports the entry, the eager files are one part.
 */
function keepTogether(root: string, eager: Set<string>): Plugin {
  const importEntry = `\nimport ${JSON.stringify(join(root, ENTRY))};`;
  return {
    name: 'keep-eager-files-together',
    setup({ onLoad }): void {
      onLoad({ filter: /\.ts$/ }, ({ path }) =>
        eager.has(relative(root, path)) ? undefined : { contents: readFileSync(path) + importEntry, loader: 'ts' },
      );
    },
  };
}

/** Writes the file that src/cli/launcher.ts reads: a line of JSON with the place of each part, and then the parts. */
export async function pack(root: string, file: string, common: BuildOptions): Promise<Metafile> {
  const options = {
    ...common,
    entryPoints: [ENTRY],
    outdir: 'parts',
    format: 'esm',
    splitting: true,
    write: false,
    metafile: true,
  } as const satisfies BuildOptions;
  const eager = eagerFiles((await build(options)).metafile);
  const { outputFiles, metafile } = await build({ ...options, plugins: [keepTogether(root, eager)] });
  const places: Record<string, [start: number, end: number]> = {};
  let parts = '';
  for (const { path, text } of outputFiles) {
    const commonJs = transformSync(text, TO_COMMON_JS).code.replace(EXPORTS, 'module.open=()=>($1,$2)');
    // Lines are broken last, since a break could fall inside the pattern.
    const { code } = transformSync(commonJs, { minifyWhitespace: true, lineLimit: 200 });
    if (Buffer.byteLength(code) !== code.length) throw new Error(`${path} is not ASCII. Escape its other characters.`);
    const start = parts.length;
    parts += `(function(require,module,__filename,__dirname){${code}})\n`;
    places[nameOf(path)] = [start, parts.length];
  }
  const [main] = Object.entries(metafile.outputs).find(([, { inputs }]) => ENTRY in inputs) as [string, unknown];
  writeFileSync(file, `${JSON.stringify({ main: nameOf(main), places })}\n${parts}`);
  return metafile;
}
