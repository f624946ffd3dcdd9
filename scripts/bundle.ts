// Bundles the source into the files of dist/.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type BuildOptions, build } from 'esbuild';
import { PRESETS } from '../src/compat/presets.ts';
import { pack } from './pack.ts';

const ENTRIES: Record<string, string> = {
  pinion: 'src/cli/launcher.ts',
  index: 'src/index.ts',
  'script-steps': 'src/scripting/engine/machine/main-thread.ts',
  'script-worker': 'src/scripting/engine/workers/worker.ts',
  'shell-worker': 'src/shell/worker.ts',
  'search-worker': 'src/files/search-worker.ts',
  'edit-worker': 'src/files/edit-worker.ts',
  'schema-worker': 'src/core/schema-worker.ts',
  'tcl-data-worker': 'src/scripting/tcl/native/data-worker.ts',
  'openapi-worker': 'src/gateway/openapi/description/worker.ts',
  blocklist: 'src/shell/blocklist/blocklist.ts',
  'tool-search': 'src/catalog/search/search.ts',
  signatures: 'src/catalog/signatures/signatures.ts',
};

/** Entries that are nearly all libraries' code, whose names no stack trace of Pinion's needs. */
const LIBRARY_ENTRIES: Record<string, string> = {
  'type-stripper': 'src/scripting/js/types/stripper.ts',
  validators: 'build/validators.cjs',
  'schema-compiler': 'src/core/schema-compiler.ts',
  otlp: 'src/telemetry/otel/serializers.ts',
};

/** Libraries that most runs never load. Each is a file of its own, for `loadPackage`. */
const SELDOM_USED: string[] = [
  'croner',
  'jsonc-parser',
  'diff',
  'eventsource-parser',
  'papaparse',
  'smol-toml',
  'undici',
  'yaml',
];

function licenceOf(root: string, name: string): string {
  const folder = join(root, 'node_modules', name);
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  const text = readFileSync(join(folder, file ?? 'README.md'), 'utf8');
  const licence = file ? text : /^#+ licen[cs]e\s+(.*Copyright.*)/ims.exec(text)?.[1];
  if (!licence) throw new Error(`${name} is bundled, but has no licence in a file or in its README.`);
  return `${name}\n\n${licence}`;
}

/** Runs Pinion up to its first reply on each transport and saves V8's code caches, which speed later starts. */
async function cacheCompiledCode(folder: string): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), 'pinion-build-'));
  const [program, env] = [join(folder, 'pinion.cjs'), { HOME: home, PINION_SAVE_CODE: '1' }];
  const body = '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}\n';
  for (const cache of ['main.cache', 'serve.cache']) rmSync(join(folder, cache), { force: true });
  execFileSync(process.execPath, [program], { env, input: body });

  const server = spawn(process.execPath, [program, 'serve', '--port=0', '--drain-s=0'], { env });
  const exited = once(server, 'exit');
  // Where a build may not listen, no URL comes, and that cache lacks the code for HTTP.
  for await (const line of createInterface({ input: server.stderr })) {
    const url = /listening on (\S+)/.exec(line)?.[1];
    if (url) await fetch(url, { method: 'POST', body }).finally(() => server.kill());
  }
  await exited;
  rmSync(home, { recursive: true });
}

/** CommonJS, because Node starts it sooner and smaller than an ES module. */
export async function bundle(root: string, folder: string): Promise<void> {
  const common: BuildOptions = {
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    define: { 'import.meta.dirname': '__dirname', 'import.meta.filename': '__filename' },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    logLevel: 'warning',
  };
  const inputsOf = async (entryPoints: Record<string, string>, minifyIdentifiers: boolean): Promise<string[]> => {
    const { metafile } = await build({
      ...common,
      entryPoints,
      minifyIdentifiers,
      outdir: folder,
      outExtension: { '.js': '.cjs' },
      format: 'cjs',
      supported: { 'dynamic-import': false },
      sourcemap: 'linked',
      metafile: true,
    });
    return Object.keys(metafile.inputs);
  };
  const libraries = { ...LIBRARY_ENTRIES, ...Object.fromEntries(SELDOM_USED.map((name) => [name, name])) };
  const inputs = await Promise.all([inputsOf(ENTRIES, false), inputsOf(libraries, true)]);
  const packed = await pack(root, join(folder, 'main.pack'), common);
  await cacheCompiledCode(folder);
  for (const name of Object.keys(PRESETS)) {
    writeFileSync(join(folder, `${name}.cjs`), "#!/usr/bin/env node\nrequire('./pinion.cjs');\n", { mode: 0o755 });
  }
  const packages = [...inputs.flat(), ...Object.keys(packed.inputs)].flatMap(
    (path) => /^node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [],
  );
  const licences = [...new Set(packages)].sort().map((name) => licenceOf(root, name));
  writeFileSync(join(folder, 'LICENSE.bundled'), licences.join('\n\n'));
}
