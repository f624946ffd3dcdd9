import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';

/** A browser takes seconds to lay out megabytes. */
const FIRST_LENGTH = 20_000;
const MORE_LENGTH = 200_000;
/** What takes no room, looks like a space, or changes the order of what follows. */
const UNSEEN = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;

export const rounded = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });

export const dateAndTime = (time: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function duration(ms: number): string {
  if (ms > 0 && ms < 1) return `${rounded(ms * 1000)} µs`;
  return ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`;
}

/** For text that a person must judge. Each character that would not be seen is written as its code. */
export function revealed(text: string): ComponentChildren {
  return text
    .split(UNSEEN)
    .map((part, index) =>
      index % 2 === 0 ? part : <mark key={index}>{`\\u{${part.codePointAt(0)?.toString(16)}}`}</mark>,
    );
}

export function download(name: string, data: BlobPart): void {
  const href = URL.createObjectURL(new Blob([data], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Shows the start of a long text, and says how much is left. */
export function LongText({ text, draw }: { text: string; draw?(shown: string): ComponentChildren }): JSX.Element {
  const [length, setLength] = useState(FIRST_LENGTH);
  const shown = text.length > length ? text.slice(0, length).toWellFormed() : text;
  return (
    <>
      <pre>{draw ? draw(shown) : shown}</pre>
      {text.length > length && (
        <p class="actions">
          <strong class="warn">{count(text.length - length, 'more character')}</strong>
          <button type="button" onClick={() => setLength(length + MORE_LENGTH)}>
            Show more
          </button>
          <button type="button" onClick={() => download('pinion.txt', text)}>
            Download
          </button>
        </p>
      )}
    </>
  );
}
