/** A refusal in two parts: the first is word for word that of tree-climber-mcp, and the second says what to do. */
export class FileError extends Error {
  readonly advice: string;

  constructor(message: string, advice: string = '') {
    super(message);
    this.advice = advice;
  }
}
