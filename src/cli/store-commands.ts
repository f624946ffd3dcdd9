// The commands that move data between a folder and the database.
import { type Command, type Invocation, JSON_FLAG } from './command.ts';

export const STORE_COMMANDS: Record<string, Command> = {
  'store import': {
    words: 'FOLDER',
    summary: 'Copy a data folder, or an export, into the database',
    details:
      'All of it is copied, or nothing, and the folder stays as it is. Stop every Pinion that uses the folder first.',
    flags: {
      replace: { help: 'Delete what the database holds first, except its history. Stop its Pinions before' },
      json: JSON_FLAG,
    },
    run: async (invocation: Invocation): Promise<number> =>
      (await import('./commands/store.ts')).importCommand(invocation),
  },
  'store export': {
    words: 'FOLDER',
    summary: 'Copy the database into a new data folder, as a backup or to leave it',
    details: 'It copies one moment, while instances go on. The exit code is 1 if something was damaged, and left out.',
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> =>
      (await import('./commands/store.ts')).exportCommand(invocation),
  },
};
