// Who saved the open tool, and what it was before.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { indented, type Json, parseJson } from '../../client/json.ts';
import { RunButton } from '../../parts/inputs.tsx';
import { Outcome, textOf } from '../../parts/run.tsx';
import { dateAndTime, LongText, revealed } from '../../parts/text.tsx';
import { RESTORE, restoreRevision } from '../../state/editing.ts';
import { dismiss, runTool } from '../../state/runs.ts';
import { findTool } from '../../state/state.ts';

const TOOL = 'sbin__tcl_tool_revisions';

interface Revision {
  revision: number;
  author?: string;
  created_at?: string;
  ended?: string;
  ended_by?: string;
  damaged?: string;
}

/** A file that was written by hand, or by an earlier release, has no author. */
function authorship({ author, created_at }: Partial<Revision>): string {
  return `Saved${author ? ` by ${author}` : ''}${created_at ? `, ${dateAndTime(created_at)}` : ''}`;
}

/** Asks the tool when the component is first shown. A failure stays at the place, and a result is not kept there. */
function useRevisions<Answer>(place: string, args: Json): Answer | undefined {
  const [answer, setAnswer] = useState<Answer>();
  useEffect(() => {
    void runTool(place, TOOL, args).then((result) => {
      if (result === undefined) return;
      dismiss(place);
      setAnswer(parseJson<Answer>(textOf(result)));
    });
  }, []);
  return answer;
}

function Contents({ path, revision }: { path: string; revision: number }): JSX.Element {
  const place = `revision ${path} ${revision}`;
  const found = useRevisions<{ tool: Json }>(place, { path, revision });
  if (found === undefined) return <Outcome place={place} />;
  const { script, description, parameters, schema, grants, timeout_ms } = found.tool;
  return (
    <>
      <LongText text={String(script).replaceAll('\r\n', '\n')} draw={revealed} />
      <LongText text={indented({ description, parameters, schema, grants, timeout_ms })} draw={revealed} />
    </>
  );
}

function Row({ path, revision }: { path: string; revision: Revision }): JSX.Element {
  const { revision: number, ended, ended_by, damaged } = revision;
  const [isShown, setShown] = useState(false);
  return (
    <li>
      <div class="heading">
        <p>
          <strong>Revision {number}</strong>
          <small class={damaged && 'bad'}>{damaged ?? `${authorship(revision)}; ${ended} by ${ended_by}`}</small>
        </p>
        {!damaged && (
          <div class="actions">
            <button
              type="button"
              aria-label={`Show revision ${number}`}
              aria-expanded={isShown}
              onClick={() => setShown(!isShown)}
            >
              {isShown ? 'Hide' : 'Show'}
            </button>
            <RunButton
              place={RESTORE}
              aria-label={`Restore revision ${number}`}
              onClick={() => restoreRevision(path, number)}
            >
              Restore
            </RunButton>
          </div>
        )}
      </div>
      {isShown && <Contents path={path} revision={number} />}
    </li>
  );
}

function List({ path }: { path: string }): JSX.Element {
  const place = `revisions ${path}`;
  const { revisions } = useRevisions<{ revisions: Revision[] }>(place, { path }) ?? {};
  if (revisions === undefined) return <Outcome place={place} />;
  if (revisions.length === 0) return <p class="outcome faint">It has never been replaced.</p>;
  return (
    <ul class="rows">
      {revisions.map((revision) => (
        <Row key={revision.revision} path={path} revision={revision} />
      ))}
    </ul>
  );
}

export function Revisions({ id, record }: { id: string; record: Json }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="revisions">
      {Boolean(record.author ?? record.created_at) && <small>{authorship(record)}</small>}
      {findTool(TOOL) && (
        <details onToggle={(event) => setOpen(event.currentTarget.open)}>
          <summary>Earlier revisions</summary>
          {isOpen && <List key={`${id} ${findTool(id)?.savedAt}`} path={id} />}
        </details>
      )}
      <Outcome place={RESTORE} />
    </div>
  );
}
