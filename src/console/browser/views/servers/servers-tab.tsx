import type { JSX } from 'preact';
import { Outcome } from '../../parts/run.tsx';
import { findTool, state } from '../../state/state.ts';
import { NewServer } from './new-server.tsx';
import { REMOVAL, ServerCard } from './server-card.tsx';

export function ServersTab(): JSX.Element {
  const servers = state.servers.value.toSorted((one, other) => (one.id < other.id ? -1 : 1));
  const adding = findTool('sbin__mcp_add');
  const advice = adding ? 'Add one below.' : 'To add one, use pinion mcp add, or a token with the admin right.';
  return (
    <section class="stack">
      {servers.length === 0 && <p class="card empty">There are no servers that you may reach. {advice}</p>}
      {servers.map((server) => (
        <ServerCard key={server.id} server={server} />
      ))}
      <Outcome place={REMOVAL} />
      {adding && <NewServer tool={adding} />}
    </section>
  );
}
