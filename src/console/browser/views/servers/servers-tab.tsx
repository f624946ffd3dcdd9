import type { JSX } from 'preact';
import { useFields } from '../../forms/use-fields.ts';
import { adminToken } from '../../parts/admin-token.ts';
import { findTool, state } from '../../state/state.ts';
import { NewServer } from './new-server.tsx';
import { REMOVAL, ServerCard } from './server-card.tsx';
import { ServerOutcome } from './server-outcome.tsx';

export function ServersTab(): JSX.Element {
  const servers = state.servers.value.toSorted((one, other) => (one.id < other.id ? -1 : 1));
  const fields = useFields(findTool('sbin__mcp_add'));
  return (
    <section class="stack">
      {servers.length === 0 && <p class="card empty">There are no servers that you may reach.</p>}
      {servers.map((server) => (
        <ServerCard key={server.id} server={server} fields={fields} />
      ))}
      <ServerOutcome place={REMOVAL} />
      {fields ? (
        <NewServer fields={fields} />
      ) : (
        <p class="faint">
          To add or change a server, use {adminToken()}, or <code>pinion mcp</code>
        </p>
      )}
    </section>
  );
}
