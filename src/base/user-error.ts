/** A failure that the user can mend. Its message names the cause and the fix, and is shown without a stack. */
export class UserError extends Error {}
