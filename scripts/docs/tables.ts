// The manual's reference tables, each made from the code that it describes.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { COMMANDS } from '../../src/cli/commands.ts';
import { flagOf, OPTIONS, SETTING_NAMES } from '../../src/config/options.ts';
import { SECRETS_IN_HOME } from '../../src/sandbox/secret-places.ts';
import { RULE_NAMES } from '../../src/shell/blocklist/names.ts';
import { shownConstant } from './constants.ts';

interface ListedTool {
  name: string;
  description: string;
  inputSchema: { properties?: Record<string, unknown>; required?: string[] };
}

const code = (text: string): string => `\`${text.trim()}\``;

/** A help text is plain, so Markdown must not take the underscores of `mcp__ID__NAME` for emphasis. */
const plain = (text: string): string => text.replace(/\w*__[\w*]*/g, code);

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}

function settings(): string {
  const rows = SETTING_NAMES.map((name) => {
    const { value = '', help, fallback } = OPTIONS[name];
    const hasDefault = typeof fallback === 'number' || (typeof fallback === 'string' && fallback !== '');
    return [code(`--${flagOf(name)} ${value}`), plain(hasDefault ? `${help} (${fallback})` : help)];
  });
  return table(['Flag', 'Sets (default)'], rows);
}

function commands(): string {
  const rows = Object.entries(COMMANDS).map(([name, { words, summary, flags = {} }]) => [
    code(`${name} ${words}`),
    plain(summary),
    Object.keys(flags)
      .map((flag) => code(`--${flag}`))
      .join(' '),
  ]);
  return table(['Command', 'Does', 'Flags'], rows);
}

/** Asks the built Pinion, which is given none of the developer's settings or saved tools. */
function listedTools(flags: string[]): ListedTool[] {
  const HOME = mkdtempSync(join(tmpdir(), 'pinion-docs-'));
  try {
    const program = join(import.meta.dirname, '../../dist/pinion.cjs');
    const reply = execFileSync(process.execPath, [program, '--list-tools=all', ...flags], {
      input: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n',
      env: { PATH: process.env.PATH, HOME },
      cwd: HOME,
      encoding: 'utf8',
      stdio: 'pipe',
    });
    return JSON.parse(reply).result.tools;
  } finally {
    rmSync(HOME, { recursive: true });
  }
}

function toolTable(heading: string, tools: ListedTool[]): string {
  const rows = tools.map(({ name, description, inputSchema: { properties = {}, required = [] } }) => {
    const names = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
    return [code(`${name}(${names.join(', ')})`), plain(description.split(/(?<=\.)\s/)[0] as string)];
  });
  return table([heading, 'Does'], rows);
}

function tools(): string {
  const usual = listedTools([]);
  const addedBy = (...flags: string[]): ListedTool[] =>
    listedTools(flags).filter((tool) => !usual.some(({ name }) => name === tool.name));
  return [
    toolTable('Always', usual),
    toolTable('With `--shell`', addedBy('--shell', '--sandbox=off')),
    toolTable('With `--privileged`', addedBy('--privileged')),
  ].join('\n\n');
}

/** In limits.md, `{{FILE NAME}}` stands for a constant of src/FILE. */
function limits(): string {
  const wording = readFileSync(join(import.meta.dirname, 'limits.md'), 'utf8').trim();
  return wording.replace(/\{\{(\S+) (\S+)\}\}/g, (_, file: string, name: string) => shownConstant(file, name));
}

const list = (names: readonly string[]): string => names.toSorted().map(code).join(', ');

export const TABLES: Record<string, () => string> = {
  settings,
  commands,
  tools,
  limits,
  'hidden-paths': (): string => list(SECRETS_IN_HOME),
  blocklist: (): string => list(RULE_NAMES),
};
