// Where the user is, as the address says it: `#runs/run_1f…` is the tab `runs` and the item `run_1f…`.
import { signal } from '@preact/signals';

function read(): { tab: string; item: string; query: URLSearchParams } {
  const [, tab = '', item = '', query] = /^#([^/?]*)\/?([^?]*)(.*)$/.exec(location.hash) ?? [];
  // The editor's address was once #tcl.
  return { tab: tab === 'tcl' ? 'editor' : tab, item, query: new URLSearchParams(query) };
}

export const address = signal(read());

addEventListener('hashchange', () => {
  address.value = read();
});

/** Keeps a tab's filters in the address, where they outlive a reload, without a step in the browser's history. */
export function setQuery(name: string, value: string): void {
  const { tab, query } = read();
  if (value === '') query.delete(name);
  else query.set(name, value);
  history.replaceState(null, '', query.size > 0 ? `#${tab}?${query}` : `#${tab}`);
  address.value = read();
}
