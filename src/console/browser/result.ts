import { element } from './dom.ts';
import { callTool, type Json, type Progress, type Result } from './mcp.ts';

const MAX_PROGRESS_LENGTH = 20_000;

const asJson = (value: unknown): HTMLElement => element('pre', {}, JSON.stringify(value, undefined, 2));

function block(part: Result['content'][number]): HTMLElement {
  if (part.type === 'text') return element('pre', {}, part.text ?? '');
  if (part.type !== 'image' || !/^image\/[\w+.-]+$/.test(part.mimeType ?? ''))
    return asJson({ ...part, data: undefined });
  return element('img', { src: `data:${part.mimeType};base64,${part.data}`, alt: 'The image that the tool returned' });
}

/** Calls a tool, and shows its progress and then its result. Says whether it succeeded. */
export async function showCall(place: HTMLElement, name: string, args: Json): Promise<boolean> {
  const controller = new AbortController();
  const [bar, printed, shown] = [
    element('progress', { ariaLabel: 'Progress' }),
    element('pre'),
    element('div', { className: 'result' }),
  ];
  const onProgress = ({ progress, total, message = '' }: Progress): void => {
    if (total) Object.assign(bar, { max: total, value: progress });
    printed.textContent = (printed.textContent + message).slice(-MAX_PROGRESS_LENGTH);
  };
  shown.append(bar, element('button', { type: 'button', onclick: (): void => controller.abort() }, 'Cancel'), printed);
  place.replaceChildren(shown);

  const began = performance.now();
  const { content, structuredContent, isError } = await callTool(name, args, {
    signal: controller.signal,
    onProgress,
  }).catch(
    ({ message }: Error): Result => ({
      content: [{ type: 'text', text: controller.signal.aborted ? 'Cancelled.' : message }],
      isError: true,
    }),
  );
  const status = `${isError ? 'Failed' : 'Done'} in ${Math.round(performance.now() - began)} ms`;
  shown.replaceChildren(
    element('strong', { className: isError ? 'bad' : 'good', role: 'status' }, status),
    ...content.map(block),
  );
  if (structuredContent !== undefined) shown.append(asJson(structuredContent));
  return !isError;
}
