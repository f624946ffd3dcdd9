import { FolderStore } from './folder/store.ts';
import type { Store } from './store.ts';

/** The one place that chooses a store. Nothing is read or made yet. */
export const openStore = ({ dataDir }: { dataDir: string }): Store => new FolderStore(dataDir);
