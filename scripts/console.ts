// Builds the console: a small page, and its scripts and style, compressed.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { buildSync, type Metafile } from 'esbuild';

const SOURCE = 'src/console/browser';

function licencesOf(root: string, { inputs }: Metafile): string {
  const packages = Object.keys(inputs).flatMap((path) => /^node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  const licenceOf = (name: string): string => {
    const folder = join(root, 'node_modules', name);
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    if (!file) throw new Error(`${name} is in the console, but has no licence file.`);
    return `${name}\n\n${readFileSync(join(folder, file), 'utf8')}`;
  };
  return [...new Set(packages)].sort().map(licenceOf).join('\n\n');
}

/** What is imported dynamically, as most tabs are, becomes a file of its own. */
export function buildConsole(root: string, folder: string): void {
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: root,
    entryPoints: { main: `${SOURCE}/main.tsx`, style: `${SOURCE}/styles/index.css` },
    entryNames: '[name]-[hash]',
    outdir: folder,
    bundle: true,
    splitting: true,
    format: 'esm',
    minify: true,
    target: 'es2022',
    metafile: true,
    write: false,
  });
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const { path, contents } of outputFiles) writeFileSync(`${path}.gz`, gzipSync(contents, { level: 9 }));

  const names = outputFiles.map(({ path }) => basename(path));
  const html = readFileSync(join(root, SOURCE, 'index.html'), 'utf8').replace(
    /(?<=console\/)(main|style)\.\w+/g,
    (_name, stem) => names.find((name) => name.startsWith(`${stem}-`)) as string,
  );
  writeFileSync(join(folder, 'index.html'), html);
  writeFileSync(join(folder, 'LICENSE.bundled'), licencesOf(root, metafile));
}
