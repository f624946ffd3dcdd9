import { ACCEPT_ANY, type Tool } from '../../core/tool.ts';

/** For `Pipeline.callDraft`: an action that is no tool passes like an admin's, so patterns, policy and the audit log hold. */
export function adminAction(name: string, handler: Tool['handler']): Tool {
  return { name, description: '', inputSchema: {}, right: 'admin', check: ACCEPT_ANY, handler };
}
