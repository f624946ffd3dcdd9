// Wires the shell and the file tools together. It is loaded only under --shell.

import type { Settings } from './cli/options.ts';
import type { Preset } from './cli/presets.ts';
import { territoryOf } from './cli/territory.ts';
import { Fence } from './files/fence.ts';
import { Files } from './files/files.ts';
import { log } from './log.ts';
import { Shells } from './shell/shells.ts';

export interface Workspace {
  shells: Shells;
  files: Files;
}

export function openWorkspace(settings: Settings, preset: Preset): Workspace {
  const territory = territoryOf(settings);
  const shells = new Shells(settings, territory);
  if (shells.warning) log('warning', shells.warning);
  const isStart = preset.replaces === 'tree-climber-mcp' && !settings.filesystemRoot;
  const fence = new Fence(territory, isStart ? 'current working directory' : 'allowed filesystem root');
  return { shells, files: new Files(fence, (caller) => shells.folderOf(caller)) };
}
