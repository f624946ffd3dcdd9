import { JsMachine } from '../../js/machine.ts';
import { TclMachine } from '../../tcl/wasm/machine.ts';
import type { Language } from '../job.ts';
import type { Machine } from './machine.ts';

export function createMachine(language: Language, module: WebAssembly.Module, tracked: boolean): Machine {
  return language === 'tcl' ? new TclMachine(module, tracked) : new JsMachine(module, tracked);
}
