import { byId, onSubmit } from './dom.ts';

const KEY = 'pinion-token';

/** The header for the user's token, which is kept until the tab is closed. */
export function authorization(): Record<string, string> {
  const token = sessionStorage.getItem(KEY);
  return token ? { Authorization: `Bearer ${token}` } : {};
}

export function askForToken(reason: string): void {
  const dialog = byId<HTMLDialogElement>('token-dialog');
  byId('token-reason').textContent = reason;
  if (!dialog.open) dialog.showModal();
}

export function setUpToken(changed: () => void): void {
  const dialog = byId<HTMLDialogElement>('token-dialog');
  const input = byId<HTMLInputElement>('token');
  byId('use-token').onclick = (): void => askForToken('Make one with pinion token create. Leave it empty to use none.');
  byId('token-cancel').onclick = (): void => dialog.close();
  onSubmit(byId('token-form'), () => {
    sessionStorage.setItem(KEY, input.value.trim().replace(/[^ -~]/g, ''));
    input.value = '';
    dialog.close();
    changed();
  });
}
