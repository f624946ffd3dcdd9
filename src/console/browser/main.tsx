import { render } from 'preact';
import { keepFocusNearby } from './parts/focus.ts';
import { ignoreRepeats } from './parts/repeats.ts';
import { followServer } from './state/connection.ts';
import { keepAcrossReloads } from './state/kept.ts';
import { Page } from './views/page.tsx';

keepAcrossReloads();
followServer();
ignoreRepeats();
keepFocusNearby();
render(<Page />, document.body);
