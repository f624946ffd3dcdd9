import { useEffect, useMemo, useState } from 'preact/hooks';
import type { ToolView } from '../../views.ts';
import { act } from '../client/http.ts';
import type { Json } from '../client/json.ts';
import { type Field, fieldsOf } from './fields.ts';

const RETRY_MS = 1000;

/** Gives `undefined` until the schema of another server's tool has come. A changed tool keeps its old fields till then. */
export function useFields(tool: ToolView | undefined): Field[] | undefined {
  const [fetched, setFetched] = useState<{ id: string; schema: Json }>();
  useEffect(() => {
    if (tool === undefined || tool.inputSchema) return undefined;
    const leaving = new AbortController();
    const ask = (): unknown =>
      act('tool-schema', { name: tool.id }, leaving.signal).then(
        ({ structuredContent }) => setFetched({ id: tool.id, schema: structuredContent as Json }),
        () => leaving.signal.aborted || setTimeout(ask, RETRY_MS),
      );
    ask();
    return () => leaving.abort();
  }, [tool]);
  const schema = tool?.inputSchema ?? (fetched?.id === tool?.id ? fetched?.schema : undefined);
  return useMemo(() => schema && fieldsOf(schema), [schema]);
}
