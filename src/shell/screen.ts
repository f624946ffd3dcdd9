// biome-ignore-all lint/suspicious/noControlCharactersInRegex: this file reads a terminal's control codes.
import { StringDecoder } from 'node:string_decoder';
import { BoundedText } from './bounded-text.ts';

export const ROWS = 100;
export const COLUMNS = 200;

/** A program can still redraw this much of a line. The rest of a longer one is final. */
const MAX_LINE_LENGTH = 8192;
const MAX_SEQUENCE_LENGTH = 4096;
/** An escape sequence or a control character. For a CSI sequence, it captures the parameters and the command. */
const CONTROL =
  /\x1b(?:\[([0-?]*)[ -/]*([@-~])|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])|[\0-\x08\n-\x1f\x7f]/g;
/** An escape sequence that the end of a chunk has cut short. */
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)$/;

/** Removes colours and the other escape sequences, and keeps every other character. */
export function withoutEscapes(text: string): string {
  if (!text.includes('\x1b')) return text;
  return text.replace(CONTROL, (control) => (control.length === 1 ? control : ''));
}

/**
 * Turns a terminal's bytes into the text that a person would see there, in bounded memory. Unlike a terminal
 * emulator, it never wraps a line, and keeps what scrolls away or is cleared.
 */
export class Screen {
  /** Text that a program can no longer redraw. */
  readonly #committed: BoundedText;
  readonly #decoder: StringDecoder = new StringDecoder();
  #unfinished = '';
  #lines: string[] = [''];
  #row = 0;
  #column = 0;

  constructor(length: number) {
    this.#committed = new BoundedText(length);
  }

  /** Returns the bytes as text, in which no character and no escape sequence is split. */
  write(bytes: Buffer): string {
    const all = this.#unfinished + this.#decoder.write(bytes);
    const cutSequence = all.includes('\x1b') ? UNFINISHED.exec(all.slice(-MAX_SEQUENCE_LENGTH)) : null;
    this.#unfinished = cutSequence?.[0] ?? '';
    const text = all.slice(0, all.length - this.#unfinished.length);
    let from = 0;
    for (const { 0: whole, 1: parameters = '', 2: command, index } of text.matchAll(CONTROL)) {
      if (index > from) this.#put(text.slice(from, index));
      from = index + whole.length;
      if (command !== undefined) this.#applySequence(command, Number.parseInt(parameters, 10) || 0);
      else if (whole === '\n') this.#newLine();
      else if (whole === '\r') this.#column = 0;
      else if (whole === '\b') this.#column = Math.max(0, this.#column - 1);
    }
    if (from < text.length) this.#put(text.slice(from));
    return text;
  }

  /** Returns what has been shown since the last call. */
  take(): string {
    this.#commit();
    return this.#committed.take();
  }

  #commit(): void {
    while (this.#lines.length > this.#row + 1 && this.#lines.at(-1) === '') this.#lines.pop();
    this.#committed.add(this.#lines.join('\n'));
    this.#lines = [''];
    this.#row = 0;
    this.#column = 0;
  }

  #put(text: string): void {
    const line = this.#lines[this.#row] as string;
    const column = this.#column;
    this.#lines[this.#row] =
      column === line.length
        ? line + text
        : line.slice(0, column).padEnd(column) + text + line.slice(column + text.length);
    this.#column += text.length;
    if (this.#column > MAX_LINE_LENGTH) this.#commit();
  }

  #newLine(): void {
    this.#column = 0;
    this.#row++;
    if (this.#row === this.#lines.length) this.#lines.push('');
    if (this.#row < 2 * ROWS) return;
    const scrolledAway = this.#lines.splice(0, ROWS);
    this.#committed.add(`${scrolledAway.join('\n')}\n`);
    this.#row -= ROWS;
  }

  /** Applies the CSI sequences that progress displays use to move and erase. Colours and the rest change no text. */
  #applySequence(command: string, parameter: number): void {
    const steps = Math.min(parameter || 1, COLUMNS);
    const line = this.#lines[this.#row] as string;
    switch (command) {
      case 'A': // Up
        this.#moveRows(-steps);
        break;
      case 'B': // Down
        this.#moveRows(steps);
        break;
      case 'C': // Right
        this.#column = Math.min(MAX_LINE_LENGTH, this.#column + steps);
        break;
      case 'D': // Left
        this.#column = Math.max(0, this.#column - steps);
        break;
      case 'E': // To the start of a later line
        this.#moveRows(steps);
        this.#column = 0;
        break;
      case 'F': // To the start of an earlier line
        this.#moveRows(-steps);
        this.#column = 0;
        break;
      case 'G': // To a column
        this.#column = steps - 1;
        break;
      case 'H': // To any position, which is shown as a new line
      case 'f':
        if (line !== '') this.#newLine();
        break;
      case 'J': // Erase to the end of the screen
        if (parameter === 0) this.#lines.splice(this.#row, Infinity, line.slice(0, this.#column));
        break;
      case 'K':
        this.#lines[this.#row] = eraseInLine(line, this.#column, parameter);
        break;
    }
  }

  #moveRows(count: number): void {
    const lastRow = this.#lines.length - 1;
    this.#row = Math.max(0, Math.min(lastRow, this.#row + count));
  }
}

/** Mode 0 erases from the cursor on, mode 1 up to and including the cursor, and any other the whole line. */
function eraseInLine(line: string, column: number, mode: number): string {
  if (mode === 0) return line.slice(0, column);
  const kept = mode === 1 ? line.slice(column + 1) : '';
  return kept === '' ? '' : kept.padStart(line.length);
}
