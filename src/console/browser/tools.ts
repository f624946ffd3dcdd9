import { byId, element, onSubmit } from './dom.ts';
import { fieldsFor, type Schema } from './form.ts';
import { asCurl, request } from './mcp.ts';
import { showCall } from './result.ts';

interface Tool {
  name: string;
  description?: string;
  inputSchema: Schema;
}

const MAX_SHOWN = 200;

let tools: Tool[] = [];
let chosen: string | undefined;

function showTool({ name, description = '', inputSchema }: Tool): void {
  const { labels, read } = fieldsFor(inputSchema);
  const result = element('div');
  const copy = (): void => {
    const args = read();
    if (!args) return;
    const curl = asCurl(name, args);
    const status = element('strong', { role: 'status' }, 'As curl');
    result.replaceChildren(status, element('pre', {}, curl));
    // A page that is neither on loopback nor on HTTPS has no clipboard.
    navigator.clipboard?.writeText(curl).then(
      () => status.replaceChildren('Copied'),
      () => {},
    );
  };
  const buttons = [
    element('button', { className: 'primary' }, 'Call'),
    element('button', { type: 'button', onclick: copy }, 'Copy as curl'),
  ];
  const form = element('form', {}, ...labels, element('p', { className: 'actions' }, ...buttons));
  onSubmit(form, () => {
    const args = read();
    if (args) void showCall(result, name, args);
  });
  chosen = name;
  byId('tool').replaceChildren(
    element('h2', {}, name),
    element('p', { className: 'about' }, description),
    form,
    result,
  );
}

function showList(): void {
  const words = byId<HTMLInputElement>('search').value.toLowerCase().split(/\s+/);
  const has = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const found = tools
    .filter(({ name, description }) => has(`${name} ${description}`))
    .sort((one, other) => Number(has(other.name)) - Number(has(one.name)));
  const item = (tool: Tool): HTMLElement => {
    const onclick = (): void => {
      showTool(tool);
      showList();
      byId('tool').querySelector<HTMLElement>('input, textarea, select, button')?.focus();
    };
    return element(
      'li',
      {},
      element(
        'button',
        { onclick, ariaCurrent: String(tool.name === chosen) },
        tool.name,
        element('small', {}, tool.description ?? ''),
      ),
    );
  };
  let note = '';
  if (found.length === 0) note = 'No tool matches.';
  else if (found.length > MAX_SHOWN) note = `${found.length - MAX_SHOWN} more. Narrow the search.`;
  byId('tool-list').replaceChildren(
    ...found.slice(0, MAX_SHOWN).map(item),
    element('li', { className: 'faint' }, note),
  );
}

export async function loadTools(): Promise<void> {
  const all: Tool[] = [];
  let cursor: string | undefined;
  do {
    const page: { tools: Tool[]; nextCursor?: string } = await request('tools/list', { cursor });
    all.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  tools = all;
  const first = tools.find(({ name }) => name === 'echo') ?? tools[0];
  if (first && !tools.some(({ name }) => name === chosen)) showTool(first);
  showList();
}

export function setUpTools(): void {
  const search = byId<HTMLInputElement>('search');
  search.oninput = showList;
  search.onkeydown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    byId('tool-list').querySelector('button')?.click();
  };
  document.onkeydown = (event: KeyboardEvent): void => {
    if (event.key !== '/' || (event.target as Element).matches('input, textarea, select')) return;
    event.preventDefault();
    search.focus();
  };
}
