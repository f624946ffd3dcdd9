// A page marks the place of a generated table with `<!-- generated: NAME -->` and `<!-- end -->`.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TABLES } from './tables.ts';

const DOCS: string = join(import.meta.dirname, '../../docs');
const MARKED = /^<!-- generated: ([\w-]+) -->\n.*?^<!-- end -->$/gms;

export function pagesWithTables(): string[] {
  const pages = readdirSync(DOCS).filter((name) => name.endsWith('.md'));
  return pages.map((name) => join(DOCS, name)).filter((page) => readFileSync(page, 'utf8').includes('<!-- generated'));
}

export function withFreshTables(text: string): string {
  return text.replace(MARKED, (_, name: string) => {
    const write = TABLES[name];
    if (!write) throw new Error(`scripts/docs/tables.ts has no table "${name}".`);
    return `<!-- generated: ${name} -->\n\n${write()}\n\n<!-- end -->`;
  });
}
