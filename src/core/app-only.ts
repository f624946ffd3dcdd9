import { CallRejected } from './errors.ts';
import type { Tool } from './tool.ts';

/** For every way in which a model can call a tool that its host has kept from it. */
export function refuseIfAppOnly({ name, isAppOnly }: Pick<Tool, 'name' | 'isAppOnly'>): void {
  if (!isAppOnly) return;
  const fix = 'bin__search_tools finds the tools that models and scripts may call.';
  throw new CallRejected('off', `${name} is only for its server's app, as its _meta.ui.visibility says. ${fix}`);
}
