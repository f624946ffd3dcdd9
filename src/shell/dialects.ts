// How each kind of shell is driven. It reads its orders from a pipe and never from the terminal, so a command may have
// any length or shape, and nothing that is typed can become one. After each command it prints a report: the marker,
// the command's number, its exit code and the directory, then a NUL.

import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { builtFile } from '../base/product.ts';

export interface Dialect {
  args: string[];
  /** The first order. */
  greeting(): string;
  /** `drain` first throws away what was typed for an earlier command and never read. */
  run(command: string, drain: boolean): string;
  /** May be asked twice, since an interrupt can cut it short. */
  report(marker: string, serial: number): string;
}

const script = (name: string): string => readFileSync(builtFile(`shell/${name}`), 'utf8');

/** One line that bash reads as exactly this text, whatever its locale and options. */
function bashWord(text: string): string {
  const bytes = Buffer.from(text).toString('latin1');
  return `$'${bytes.replace(/[^ -~]|[\\'!]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)}'`;
}

/** Descriptor 250 is the terminal; see drivers/bash.sh. `builtin eval` would switch `set -e` off. */
const bash: Dialect = {
  args: ['--noprofile', '--norc', '--noediting', '+o', 'history', '-i'],
  greeting: (): string => `eval ${bashWord(script('bash.sh'))}\n`,
  run: (command: string, drain: boolean): string =>
    `${drain ? '\\__pinion_drain; ' : ''}\\__pinion_begin && \\builtin :; ` +
    `\\eval -- ${bashWord(command)} <&250 >&250 2>&250 250>&-; __pinion_status=$?\n`,
  report: (marker: string, serial: number): string => `\\__pinion_report ${bashWord(marker)} ${serial}\n`,
};

const xonsh = (): Dialect => ({
  args: [
    '--no-rc',
    '-c',
    'import sys, json; exec(json.loads(sys.stdin.buffer.raw.readline()), {"session": globals()})',
  ],
  greeting: (): string => `${JSON.stringify(script('xonsh.py'))}\n`,
  run: (command: string, drain: boolean): string => `${JSON.stringify({ command, drain })}\n`,
  report: (marker: string, serial: number): string => `${JSON.stringify({ marker, serial })}\n`,
});

export function dialectOf(program: string): Dialect {
  return basename(program).includes('xonsh') ? xonsh() : bash;
}
