import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { address } from '../state/address.ts';
import { state } from '../state/state.ts';
import type { Tab } from './tab.ts';
import { TABS } from './tabs.ts';
import { TokenControls, TokenDialog } from './token.tsx';

const openTab = (): Tab => TABS.find(({ id }) => id === address.value.tab) ?? (TABS[0] as Tab);

function Tabs(): JSX.Element {
  const waiting = state.approvals.value.length;
  const viewer = state.viewer.value;
  const open = openTab();
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Pinion` : 'Pinion';
  }, [waiting]);
  const offered = TABS.filter((tab) => !tab.isFor || tab === open || (viewer && tab.isFor(viewer)));
  return (
    <nav aria-label="Sections">
      {offered.map(({ id, title }) => (
        <a key={id} href={`#${id}`} aria-current={id === open.id ? 'page' : undefined}>
          {title} {id === 'approvals' && waiting > 0 && <span class="count">{waiting}</span>}
        </a>
      ))}
    </nav>
  );
}

function Notice(): JSX.Element | null {
  const { status, reason } = state.connection.value;
  if (reason === undefined) return null;
  return (
    <p class="card notice" role="alert">
      {reason} {status === 'offline' && 'Trying again…'}
    </p>
  );
}

function TabView({ tab }: { tab: Tab }): JSX.Element {
  const [loading, setLoading] = useState<'done' | 'failed'>();
  useLayoutEffect(() => {
    if (tab.View) return;
    tab.load?.().then(
      (View) => {
        tab.View = View;
        setLoading('done');
      },
      () => setLoading('failed'),
    );
  }, [tab]);
  if (tab.View) return <tab.View />;
  if (loading !== 'failed') return <p class="card empty">Loading…</p>;
  // A browser does not fetch a failed module again, and after an upgrade the module has another name.
  return (
    <p class="card empty" role="alert">
      This tab could not be loaded. Your work is kept.{' '}
      <button type="button" onClick={() => location.reload()}>
        Reload
      </button>
    </p>
  );
}

function Main(): JSX.Element | null {
  const tab = openTab();
  const viewer = state.viewer.value;
  if (viewer === undefined) return null;
  const isUnknown = tab.isLive && state.connection.value.status !== 'live';
  return (
    <main aria-label={tab.title}>
      {isUnknown ? (
        <p class="card empty">{tab.title} are not known until Pinion answers.</p>
      ) : (
        <TabView key={`${tab.id} ${viewer.id}`} tab={tab} />
      )}
    </main>
  );
}

export function Page(): JSX.Element {
  return (
    <>
      <header>
        <h1>Pinion</h1>
        <Tabs />
        <TokenControls />
      </header>
      <Notice />
      <Main />
      {state.isAskingForToken.value && <TokenDialog />}
    </>
  );
}
