/** What refusals call the folder to which the file tools are kept. */
export const ROOT_NAME = 'allowed filesystem root';

/** A refusal in two parts: what is wrong, and what to do. Programs match the first part, so its words must stay. */
export class FileError extends Error {
  readonly advice: string;

  constructor(message: string, advice: string = '') {
    super(message);
    this.advice = advice;
  }
}
