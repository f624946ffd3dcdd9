// A button at the end of a list is not `disabled`, as it would then lose the focus.
import type { JSX } from 'preact';

function Step({ label, go }: { label: string; go: (() => void) | false }): JSX.Element {
  return (
    <button type="button" aria-disabled={!go} onClick={go || undefined}>
      {label}
    </button>
  );
}

/** For a list that grows at its start. `cursors` has one for each newer page. */
export function CursorPager(props: {
  cursors: string[];
  next: string | undefined;
  onMove(cursors: string[]): void;
}): JSX.Element | null {
  const { cursors, next, onMove } = props;
  if (cursors.length === 0 && next === undefined) return null;
  const hasOlder = next !== undefined && !cursors.includes(next);
  return (
    <p class="actions pager">
      <small role="status">Page {cursors.length + 1}</small>
      <Step label="Newest" go={cursors.length > 0 && (() => onMove([]))} />
      <Step label="Newer" go={cursors.length > 0 && (() => onMove(cursors.slice(0, -1)))} />
      <Step label="Older" go={hasOlder && (() => onMove([...cursors, next]))} />
    </p>
  );
}

export function OffsetPager(props: {
  offset: number;
  length: number;
  total: number;
  onMove(offset: number): void;
}): JSX.Element | null {
  const { offset, length, total, onMove } = props;
  if (offset === 0 && total <= length) return null;
  const last = Math.max(0, Math.ceil(total / length) - 1) * length;
  const [from, to, all] = [offset + 1, offset + length, total].map((each) =>
    Math.min(each, total).toLocaleString('en'),
  );
  return (
    <p class="actions pager">
      <small role="status">
        {from}–{to} of {all}
      </small>
      <Step label="First" go={offset > 0 && (() => onMove(0))} />
      <Step label="Previous" go={offset > 0 && (() => onMove(offset - length))} />
      <Step label="Next" go={offset < last && (() => onMove(offset + length))} />
      <Step label="Last" go={offset !== last && (() => onMove(last))} />
    </p>
  );
}
