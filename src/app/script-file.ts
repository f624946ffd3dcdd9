// A script in a file, as the call that runs it.
import { UserError } from '../base/user-error.ts';
import { readTextFile } from '../store/text-file.ts';

export const SCRIPT_FILE: RegExp = /\.([cm]?[jt]s|tcl)$/i;

export function callOfFile(path: string, maxMb: number): { tool: string; script: string } {
  if (!SCRIPT_FILE.test(path))
    throw new UserError(`The name of a script must end in .js, .ts or .tcl, unlike ${path}.`);
  try {
    const text = readTextFile(path, maxMb * 2 ** 20);
    if (/\.tcl$/i.test(path)) return { tool: 'bin__tcl_execute', script: text };
    // A script is the body of a function, where a first line for the system is no comment.
    return { tool: 'bin__js_execute', script: text.replace(/^#!/, '//') };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new UserError(`Cannot read the script ${path}: ${code === 'ENOENT' ? 'there is no such file' : message}.`);
  }
}
