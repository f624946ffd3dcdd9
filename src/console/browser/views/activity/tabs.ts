import type { Tab } from '../tab.ts';

/** The tabs that show what Pinion does, and has done. */
export const ACTIVITY_TABS: Tab[] = [
  { id: 'calls', title: 'Calls', isLive: true, load: async () => (await import('../calls.tsx')).CallsTab },
];
