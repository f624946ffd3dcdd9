import { useEffect, useMemo, useState } from 'preact/hooks';
import type { ToolView } from '../../views.ts';
import { act } from '../client/http.ts';
import { type Field, fieldsOf } from './fields.ts';

const RETRY_MS = 1000;

/** Asks for what the list leaves out of another server's tool. A changed tool is as it was until that has come. */
export function useWholeTool(tool: ToolView | undefined): ToolView | undefined {
  const [whole, setWhole] = useState<ToolView>();
  useEffect(() => {
    if (tool === undefined || tool.inputSchema) return undefined;
    const leaving = new AbortController();
    const ask = (): unknown =>
      act('describe-tool', { name: tool.id }, leaving.signal).then(
        ({ structuredContent }) => setWhole({ ...tool, ...(structuredContent as Partial<ToolView>) }),
        () => leaving.signal.aborted || setTimeout(ask, RETRY_MS),
      );
    ask();
    return () => leaving.abort();
  }, [tool]);
  return tool?.inputSchema || whole?.id !== tool?.id ? tool : whole;
}

/** Gives `undefined` until the tool's schema has come. */
export function useFields(tool: ToolView | undefined): Field[] | undefined {
  const schema = useWholeTool(tool)?.inputSchema;
  return useMemo(() => schema && fieldsOf(schema), [schema]);
}
