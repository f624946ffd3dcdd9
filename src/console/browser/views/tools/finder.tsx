import { computed } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { count } from '../../parts/text.tsx';
import { address, setQuery } from '../../state/address.ts';
import { isRunning } from '../../state/runs.ts';
import { state } from '../../state/state.ts';
import { indexOf, search } from './search.ts';
import { placeOf } from './tool-form.tsx';

const MAX_SHOWN = 100;
const MOVES: Record<string, number> = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 };

const toolIndex = computed(() => indexOf(state.tools.value));
const found = computed(() => search(toolIndex.value, state.search.value));

/** The search field and the list are one stop for the Tab key. The arrow keys move through the list. */
export function Finder({ onChoose }: { onChoose(name: string): void }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const [wanted, setWanted] = useState<number>();
  const shown = found.value.slice(0, MAX_SHOWN);
  const left = state.toolsLeft.value;
  const open = state.search.value === '' ? shown.findIndex(({ id }) => id === state.openTool.value) : 0;
  const active = Math.max(0, Math.min(wanted ?? open, shown.length - 1));

  useLayoutEffect(() => {
    const onSlash = (event: KeyboardEvent): void => {
      if (event.key !== '/' || (event.target as Element).matches('input, textarea, select')) return;
      event.preventDefault();
      input.current?.select();
    };
    addEventListener('keydown', onSlash);
    return () => removeEventListener('keydown', onSlash);
  }, []);
  // A server's card links to its tools.
  useLayoutEffect(() => {
    const linked = address.value.query.get('search');
    if (linked === null) return;
    state.search.value = linked && `${linked} `;
    setQuery('search', '');
    input.current?.focus();
  }, []);
  useEffect(() => {
    if (wanted !== undefined) document.getElementById(`tool-${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [wanted]);

  const choose = (index: number): void => {
    setWanted(index);
    if (shown[index]) onChoose(shown[index].id);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const move = MOVES[event.key];
    if (move !== undefined) setWanted(Math.max(0, Math.min(active + move, shown.length - 1)));
    else if (event.key === 'Enter') choose(active);
    else return;
    event.preventDefault();
  };
  return (
    <div class="card finder">
      <input
        ref={input}
        type="text"
        // biome-ignore lint/a11y/noRedundantRoles: it has no datalist, though Preact's types ask for `list`
        role="combobox"
        list={undefined}
        aria-label="Search tools"
        aria-expanded
        aria-controls="tool-list"
        aria-activedescendant={shown[active] && `tool-${active}`}
        placeholder="Search tools  ( / )"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        value={state.search.value}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          state.search.value = event.currentTarget.value;
          setWanted(0);
        }}
      />
      <div id="tool-list" role="listbox" aria-label="Tools" tabIndex={-1}>
        {shown.map(({ id, description }, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the search field has the keys
          <div
            key={id}
            id={`tool-${index}`}
            role="option"
            tabIndex={-1}
            class={index === active ? 'active' : undefined}
            aria-selected={id === state.openTool.value}
            onClick={() => choose(index)}
          >
            {id} {isRunning(placeOf(id)) && <span class="count">running</span>}
            <small>{description.slice(0, 200)}</small>
          </div>
        ))}
      </div>
      {left > 0 && <p class="empty">Loading {count(left, 'tool')}…</p>}
      {shown.length + left === 0 && <p class="empty">No tool matches.</p>}
      {found.value.length > MAX_SHOWN && (
        <p class="empty">{count(found.value.length - MAX_SHOWN, 'more tool')}. Narrow the search.</p>
      )}
    </div>
  );
}
