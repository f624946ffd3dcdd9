import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { TokenList } from '../../../token-views.ts';
import { act } from '../../client/http.ts';
import { Outcome } from '../../parts/run.tsx';
import { NewToken } from './new-token.tsx';
import { NewSecrets } from './secrets.tsx';
import { ClientRow, REVOKE, TokenRow } from './token-row.tsx';

/** The command line and other admins change tokens too. */
const ASK_EVERY_MS = 5000;

export function TokensTab(): JSX.Element {
  const [list, setList] = useState<TokenList>();
  const [problem, setProblem] = useState('');
  const [changes, setChanges] = useState(0);
  const onChanged = (): void => setChanges((count) => count + 1);
  useEffect(() => {
    const leaving = new AbortController();
    const ask = async (): Promise<void> => {
      try {
        setList((await act('list-tokens', {}, leaving.signal)).structuredContent as TokenList);
        setProblem('');
      } catch (error) {
        if (!leaving.signal.aborted) setProblem((error as Error).message);
      }
    };
    void ask();
    const timer = setInterval(() => document.hidden || ask(), ASK_EVERY_MS);
    return () => {
      clearInterval(timer);
      leaving.abort();
    };
  }, [changes]);
  return (
    <section class="stack">
      <NewSecrets />
      {problem && (
        <p class="card bad" role="alert">
          {problem}
        </p>
      )}
      {list && (
        <>
          <div class="card">
            <h2>Tokens</h2>
            {list.tokens.length === 0 && <p class="empty">There are no stored tokens.</p>}
            <ul class="rows">
              {list.tokens.map((token) => (
                <TokenRow key={token.name} token={token} onChanged={onChanged} />
              ))}
            </ul>
          </div>
          {list.clients.length > 0 && (
            <div class="card">
              <h2>Clients connected by OAuth</h2>
              <ul class="rows">
                {list.clients.map((client) => (
                  <ClientRow key={client.id} client={client} onChanged={onChanged} />
                ))}
              </ul>
            </div>
          )}
          <Outcome place={REVOKE} />
          <NewToken ownRights={list.ownRights} onMade={onChanged} />
        </>
      )}
    </section>
  );
}
