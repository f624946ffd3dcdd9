// A tool cuts a long result for a model, but never for a script, which would take the part for the whole.
import { UserError } from '../base/user-error.ts';

/** `subject` is what did not fit, and `fix` is a way to ask for less. */
export function tooLargeForScript(subject: string, maxResultBytes: number, fix: string): UserError {
  const limit = `the script's memory limit of ${maxResultBytes / 2 ** 20} MB`;
  return new UserError(`${subject} is larger than ${limit}. ${fix}, or raise --tcl-memory-mb.`);
}
