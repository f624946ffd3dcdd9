import type { FunctionComponent } from 'preact';
import type { Viewer } from '../../views.ts';

export interface Tab {
  /** Its address, after the `#`. */
  id: string;
  title: string;
  /** The tab shows nothing while there is no connection. */
  isLive?: true;
  /** Others get no link to the tab. It is the server that refuses them. */
  isFor?(viewer: Viewer): boolean;
  /** Set from the start, or once `load` has given it. */
  View?: FunctionComponent;
  load?(): Promise<FunctionComponent>;
}
