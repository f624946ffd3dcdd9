// A .tcl file that describes itself in its first comments.

import { UserError } from '../../base/user-error.ts';
import { LATEST } from '../../core/names.ts';
import { asSourced } from '../source-text.ts';
import type { Parameter } from './parameters.ts';
import type { Definition } from './script-tool.ts';

function readParameter(text: string, line: number): Parameter {
  const [, declaration = '', description = ''] = /^(\S*)\s*(.*)$/s.exec(text) ?? [];
  const [name, type_name, need] = declaration.split(':');
  if (!name) throw new UserError(`Line ${line} must be like "# @param n:integer:required What it is"`);
  return { name, type_name, description, required: need?.toLowerCase() === 'required' };
}

/** Reads the @description, @version and @param tags in the comments before the first command. */
export function parseToolFile(text: string): { definition: Definition; version: string } {
  const script = asSourced(text);
  const descriptions: string[] = [];
  const parameters: Parameter[] = [];
  let version = LATEST;
  const lines = script.split('\n').map((line) => line.trim());
  for (const [index, line] of lines.entries()) {
    if (line !== '' && !line.startsWith('#')) break;
    const [, tag = '', rest = ''] = /^#+\s*@(\w+):?\s*(.*)$/s.exec(line) ?? [];
    if (/^description$/i.test(tag)) descriptions.push(rest);
    else if (/^version$/i.test(tag)) version = rest.replaceAll('_', '.') || LATEST;
    else if (/^param$/i.test(tag)) parameters.push(readParameter(rest, index + 1));
  }
  return { definition: { description: descriptions.join(' '), script, parameters }, version };
}
