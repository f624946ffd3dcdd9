// Writes the manual's reference tables from the code. Pinion must have been built.
import { readFileSync, writeFileSync } from 'node:fs';
import { pagesWithTables, withFreshTables } from './docs/pages.ts';

for (const page of pagesWithTables()) writeFileSync(page, withFreshTables(readFileSync(page, 'utf8')));
