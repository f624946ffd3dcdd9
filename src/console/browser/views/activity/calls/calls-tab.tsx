import type { JSX } from 'preact';
import { History } from './history.tsx';
import { RecentCalls } from './recent.tsx';

/** The history keeps no call that simply succeeded, and none that still runs. The recent calls have those. */
export function CallsTab(): JSX.Element {
  return (
    <div class="stack">
      <RecentCalls />
      <History />
    </div>
  );
}
