// The secrets that have just been made. They are only in this page's memory, and only until they are dismissed.
import { effect, signal } from '@preact/signals';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { act } from '../../client/http.ts';
import type { Json } from '../../client/json.ts';
import { forgotten } from '../../state/hand-over.ts';
import { runTask } from '../../state/runs.ts';
import { state } from '../../state/state.ts';

interface NewSecret {
  name: string;
  secret: string;
  /** The id of the credential that asked for it, to which alone it is shown. */
  madeBy: string | undefined;
}

const secrets = signal<NewSecret[]>([]);

addEventListener('beforeunload', (event) => secrets.value.length > 0 && event.preventDefault());
effect(() => {
  if (forgotten.value > 0) secrets.value = [];
});

/**
 * The secret is kept out of the run's result, which is stored. The request is never aborted, since rotating the page's
 * own token ends the page's runs, and the secret cannot be asked for again.
 */
export async function askForSecret(place: string, action: string, given: Json): Promise<string | undefined> {
  const madeBy = state.viewer.value?.id;
  let secret: string | undefined;
  await runTask(place, async () => {
    secret = ((await act(action, given)).structuredContent as { secret: string }).secret;
    secrets.value = [{ name: String(given.name).trim(), secret, madeBy }, ...secrets.value];
    return { content: [] };
  });
  return secret;
}

function Secret({ made }: { made: NewSecret }): JSX.Element {
  const field = useRef<HTMLTextAreaElement>(null);
  const [isCopied, setCopied] = useState(false);
  const select = (): void => {
    field.current?.focus();
    field.current?.select();
  };
  useLayoutEffect(select, []);
  const copy = (): void => {
    select();
    // Unlike navigator.clipboard, this works on a page that is neither on loopback nor on HTTPS.
    setCopied(document.execCommand('copy'));
  };
  const dismiss = (): void => {
    secrets.value = secrets.value.filter((each) => each !== made);
  };
  return (
    <div class="card secret" role="status">
      <label>
        The secret of {made.name} <small>Copy it now. Pinion keeps only its hash, and cannot show it again.</small>
        <textarea ref={field} readOnly rows={1} spellcheck={false} autocomplete="off" value={made.secret} />
      </label>
      <p class="actions">
        <button type="button" class="primary" onClick={copy}>
          {isCopied ? 'Copied' : 'Copy'}
        </button>
        <button type="button" onClick={dismiss}>
          Done
        </button>
      </p>
    </div>
  );
}

export function NewSecrets(): JSX.Element {
  const own = secrets.value.filter(({ madeBy }) => madeBy === state.viewer.value?.id);
  return (
    <>
      {own.map((made) => (
        <Secret key={made.secret} made={made} />
      ))}
    </>
  );
}
