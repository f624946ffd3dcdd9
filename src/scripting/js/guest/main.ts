// Each of the guest's files defines its globals as it is evaluated.
import './stack.ts';
import './dates.ts';
import './sort.ts';
import './console.ts';
import './text.ts';
import './url.ts';
import './clone.ts';
import './crypto.ts';
import './data.ts';
import './intl.ts';
import { ENTRIES, type Entry } from '../protocol.ts';
import { keepMatches } from './regexp-statics.ts';
import * as script from './script.ts';
import { noteStranded } from './stranded.ts';
import { answer } from './tools.ts';

const byName: Record<Entry, unknown> = { ...script, answer, keepMatches, noteStranded };

export const entries: unknown[] = ENTRIES.map((name) => byName[name]);
