import { element } from './dom.ts';
import { callTool, type Json, type Progress, type Result } from './mcp.ts';

const MAX_PROGRESS_LENGTH = 20_000;

const asJson = (value: unknown): HTMLElement => element('pre', {}, JSON.stringify(value, undefined, 2));

function block(part: Result['content'][number]): HTMLElement {
  if (part.type === 'text') return element('pre', {}, part.text ?? '');
  if (part.type !== 'image' || !/^image\/[\w+.-]+$/.test(part.mimeType ?? '')) {
    return asJson({ ...part, data: undefined });
  }
  return element('img', { src: `data:${part.mimeType};base64,${part.data}`, alt: 'The image that the tool returned' });
}

/** Calls a tool, and shows its progress and then its result. Returns whether it succeeded. */
export async function showCall(container: HTMLElement, name: string, args: Json): Promise<boolean> {
  const controller = new AbortController();
  const bar = element('progress', { ariaLabel: 'Progress' });
  const printed = element('pre');
  const shown = element('div', { className: 'result' });
  const onProgress = ({ progress, total, message = '' }: Progress): void => {
    if (total) Object.assign(bar, { max: total, value: progress });
    printed.textContent = (printed.textContent + message).slice(-MAX_PROGRESS_LENGTH);
  };
  shown.append(bar, element('button', { type: 'button', onclick: (): void => controller.abort() }, 'Cancel'), printed);
  container.replaceChildren(shown);

  const asFailure = ({ message }: Error): Result => ({
    content: [{ type: 'text', text: controller.signal.aborted ? 'Cancelled.' : message }],
    isError: true,
  });
  const began = performance.now();
  const call = callTool(name, args, { signal: controller.signal, onProgress });
  const { content, structuredContent, isError } = await call.catch(asFailure);
  const status = `${isError ? 'Failed' : 'Done'} in ${Math.round(performance.now() - began)} ms`;
  shown.replaceChildren(
    element('strong', { className: isError ? 'bad' : 'good', role: 'status' }, status),
    ...content.map(block),
  );
  if (structuredContent !== undefined) shown.append(asJson(structuredContent));
  return !isError;
}
