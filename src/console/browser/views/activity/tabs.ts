import type { Tab } from '../tab.ts';

/** The tabs that show what Pinion does, and has done. */
export const ACTIVITY_TABS: Tab[] = [
  { id: 'runs', title: 'Runs', isLive: true, load: async () => (await import('./runs/runs-tab.tsx')).RunsTab },
  {
    id: 'schedules',
    title: 'Schedules',
    isLive: true,
    load: async () => (await import('./schedules/schedules-tab.tsx')).SchedulesTab,
  },
  { id: 'calls', title: 'Calls', isLive: true, load: async () => (await import('./calls/calls-tab.tsx')).CallsTab },
  { id: 'plots', title: 'Plots', isLive: true, load: async () => (await import('./plots/plots-tab.tsx')).PlotsTab },
];
