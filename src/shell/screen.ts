// biome-ignore-all lint/suspicious/noControlCharactersInRegex: this file reads a terminal's control codes.
import { StringDecoder } from 'node:string_decoder';
import { BoundedText } from './bounded-text.ts';

export const ROWS = 100;
export const COLUMNS = 200;

/** A program can still redraw this much of a line. The rest of a longer one is final. */
const LINE_LENGTH = 8192;
const MAX_SEQUENCE_LENGTH = 4096;
const CONTROL =
  /\x1b(?:\[([0-?]*)[ -/]*([@-~])|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])|[\0-\x08\n-\x1f\x7f]/g;
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)$/;

/**
 * Turns a terminal's bytes into the text that a person would see there, in bounded memory. Unlike a terminal
 * emulator, it never wraps a line, and keeps what scrolls away or is cleared.
 */
export class Screen {
  readonly #final: BoundedText;
  readonly #decoder: StringDecoder = new StringDecoder();
  #unfinished = '';
  #lines: string[] = [''];
  #row = 0;
  #column = 0;

  constructor(length: number) {
    this.#final = new BoundedText(length);
  }

  write(bytes: Buffer): void {
    const all = this.#unfinished + this.#decoder.write(bytes);
    this.#unfinished = all.includes('\x1b') ? (UNFINISHED.exec(all.slice(-MAX_SEQUENCE_LENGTH))?.[0] ?? '') : '';
    const text = all.slice(0, all.length - this.#unfinished.length);
    let from = 0;
    for (const { 0: whole, 1: parameters = '', 2: command, index } of text.matchAll(CONTROL)) {
      if (index > from) this.#put(text.slice(from, index));
      from = index + whole.length;
      if (command !== undefined) this.#obey(command, Number.parseInt(parameters, 10) || 0);
      else if (whole === '\n') this.#newLine();
      else if (whole === '\r') this.#column = 0;
      else if (whole === '\b') this.#column = Math.max(0, this.#column - 1);
    }
    if (from < text.length) this.#put(text.slice(from));
  }

  /** What has been shown since the last time. */
  take(): string {
    this.#settle();
    return this.#final.take();
  }

  #settle(): void {
    while (this.#lines.length > this.#row + 1 && this.#lines.at(-1) === '') this.#lines.pop();
    this.#final.add(this.#lines.join('\n'));
    this.#lines = [''];
    this.#row = this.#column = 0;
  }

  #put(text: string): void {
    const line = this.#lines[this.#row] as string;
    const column = this.#column;
    this.#lines[this.#row] =
      column === line.length
        ? line + text
        : line.slice(0, column).padEnd(column) + text + line.slice(column + text.length);
    this.#column += text.length;
    if (this.#column > LINE_LENGTH) this.#settle();
  }

  #newLine(): void {
    this.#column = 0;
    if (++this.#row === this.#lines.length) this.#lines.push('');
    if (this.#row < 2 * ROWS) return;
    this.#final.add(`${this.#lines.splice(0, ROWS).join('\n')}\n`);
    this.#row -= ROWS;
  }

  /** The moves and erasures that progress displays use. Colours and the rest change no text. */
  #obey(command: string, parameter: number): void {
    const steps = Math.min(parameter || 1, COLUMNS);
    const line = this.#lines[this.#row] as string;
    if (command === 'A' || command === 'F') this.#row = Math.max(0, this.#row - steps);
    if (command === 'B' || command === 'E') this.#row = Math.min(this.#lines.length - 1, this.#row + steps);
    if (command === 'E' || command === 'F') this.#column = 0;
    else if (command === 'C') this.#column = Math.min(LINE_LENGTH, this.#column + steps);
    else if (command === 'D') this.#column = Math.max(0, this.#column - steps);
    else if (command === 'G') this.#column = steps - 1;
    else if (command === 'K') {
      const rest = parameter === 1 ? line.slice(this.#column + 1) : '';
      this.#lines[this.#row] = parameter === 0 ? line.slice(0, this.#column) : rest.padStart(rest ? line.length : 0);
    } else if (command === 'J' && parameter === 0) this.#lines.splice(this.#row, Infinity, line.slice(0, this.#column));
    else if ((command === 'H' || command === 'f') && line !== '') this.#newLine();
  }
}
