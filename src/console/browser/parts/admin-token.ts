import { state } from '../state/state.ts';

/** What to use for an admin's work. Without the flag, the viewer may hold such a token already. */
export const adminToken = (): string =>
  `an admin’s token${state.viewer.value?.isAdminOff ? ' (which needs Pinion to be started with --privileged)' : ''}`;
