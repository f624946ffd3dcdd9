// Wires the shell and the file tools together. It is loaded only under --shell.

import { log } from '../base/log.ts';
import type { Preset } from '../compat/presets.ts';
import type { Settings } from '../config/options.ts';
import { Files } from '../files/files.ts';
import { PathGuard } from '../files/path-guard.ts';
import { Shells } from '../shell/shells.ts';
import { pathPolicyOf } from './paths.ts';

export interface Workspace {
  shells: Shells;
  files: Files;
}

export function openWorkspace(settings: Settings, preset: Preset): Workspace {
  const policy = pathPolicyOf(settings);
  const shells = new Shells(settings, policy);
  if (shells.warning) log('warning', shells.warning);
  const isStart = preset.replaces === 'tree-climber-mcp' && !settings.filesystemRoot;
  const guard = new PathGuard(policy, isStart ? 'current working directory' : 'allowed filesystem root');
  return { shells, files: new Files(guard, (caller) => shells.folderOf(caller)) };
}
