// The drafts that have made way for another, such as a failed run's script.
import { signal } from '@preact/signals';
import type { Typed } from '../forms/arguments.ts';
import type { Draft } from './draft.ts';

/** The form of the editor's sample arguments, and the place of its result. */
export const TRY = 'try';

export interface SetAside {
  draft: Draft;
  samples: Typed;
}

export const setAside = signal<SetAside[]>([]);
