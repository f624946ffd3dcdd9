import { byId, element } from './dom.ts';
import { callTool } from './mcp.ts';
import { showCall } from './result.ts';

interface Server {
  id: string;
  name: string;
  status: string;
  state: string;
  tools?: number;
  restarts: number;
}

/** Cards are kept and updated, so that a refresh keeps the focus and any result. */
const cards: Map<string, { card: HTMLElement; facts: HTMLElement }> = new Map();

function cardFor({ id: server_id, name }: Server): { card: HTMLElement; facts: HTMLElement } {
  const facts = element('p');
  const result = element('div');
  const restart = async (): Promise<void> => {
    const disconnected = await showCall(result, 'sbin__mcp_disconnect', { server_id });
    if (disconnected) await showCall(result, 'sbin__mcp_connect', { server_id });
  };
  const actions = element(
    'p',
    { className: 'actions' },
    element('button', { onclick: restart, ariaLabel: `Restart ${server_id}` }, 'Restart'),
    element(
      'button',
      { onclick: () => showCall(result, 'sbin__mcp_info', { server_id }), ariaLabel: `Details of ${server_id}` },
      'Details',
    ),
  );
  return {
    facts,
    card: element(
      'div',
      { className: 'card' },
      element('h2', {}, `${name} `, element('small', {}, server_id)),
      facts,
      actions,
      result,
    ),
  };
}

export async function loadServers(): Promise<void> {
  const { servers } = (await callTool('bin__mcp_list', {})).structuredContent as { servers: Server[] };
  const shown = servers.map((server) => {
    const { id, status, state, tools = 0, restarts } = server;
    const { card, facts } = cards.get(id) ?? cardFor(server);
    const className = { running: 'good', failed: 'bad' }[state] ?? 'faint';
    cards.set(id, { card, facts });
    facts.replaceChildren(
      element('strong', { className }, state === 'idle' ? 'Idle' : status),
      ` · ${tools} tools · ${restarts} restarts`,
    );
    return card;
  });
  const view = byId('servers-view');
  if (shown.length === 0) {
    view.replaceChildren(element('p', { className: 'card faint' }, 'No other servers. Add one with pinion mcp add.'));
  } else if (shown.length !== view.children.length || shown.some((card, index) => card !== view.children[index])) {
    view.replaceChildren(...shown);
  }
}
