import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

/** Inlines the console's style and script into one page, and writes it as JSON with its Content-Security-Policy. */
export function buildConsole(source: string, path: string): void {
  const bundled = (name: string): string =>
    buildSync({ entryPoints: [join(source, name)], bundle: true, minify: true, write: false, target: 'es2022' })
      .outputFiles[0]?.text ?? '';
  const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  const script = bundled('main.ts');
  const style = bundled('style.css');
  const html = readFileSync(join(source, 'index.html'), 'utf8')
    .replace('</head>', () => `<style>${style}</style></head>`)
    .replace('</body>', () => `<script>${script}</script></body>`);
  const policy = [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(style)}`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
  writeFileSync(path, JSON.stringify({ policy, html }));
}
