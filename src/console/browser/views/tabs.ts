// The page's tabs. Those that are imported dynamically are no part of the first load.
import { ACTIVITY_TABS } from './activity/tabs.ts';
import { ApprovalsTab } from './approvals.tsx';
import type { Tab } from './tab.ts';
import { ToolsTab } from './tools/tools-tab.tsx';

export const TABS: Tab[] = [
  { id: 'tools', title: 'Tools', View: ToolsTab },
  { id: 'editor', title: 'Editor', load: async () => (await import('./editor/editor-tab.tsx')).EditorTab },
  {
    id: 'servers',
    title: 'Servers',
    isLive: true,
    load: async () => (await import('./servers/servers-tab.tsx')).ServersTab,
  },
  ...ACTIVITY_TABS,
  {
    id: 'tokens',
    title: 'Tokens',
    isFor: ({ isOperator, rights }) => isOperator && rights.includes('admin'),
    load: async () => (await import('./tokens/tokens-tab.tsx')).TokensTab,
  },
  { id: 'approvals', title: 'Approvals', isLive: true, View: ApprovalsTab },
];
