import type { JSX } from 'preact';

const TONES: Record<string, string> = {
  running: 'busy',
  waiting: 'warn',
  done: 'good',
  ok: 'good',
  failed: 'bad',
  error: 'bad',
  refused: 'warn',
  'in doubt': 'warn',
  paused: 'warn',
  skipped: 'warn',
  'not started': 'bad',
};

export const toneOf = (status: string): string => TONES[status] ?? 'faint';

/** A word with a coloured dot. The word alone says as much. */
export function Status({ of, text = of }: { of: string; text?: string }): JSX.Element {
  return <span class={`state ${toneOf(of)}`}>{text}</span>;
}
