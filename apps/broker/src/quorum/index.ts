export { QUORUM_HANDLERS } from './handlers.ts';
export { Quorum } from './quorum.ts';
export { METADATA_TOPIC } from './quorum-storage.ts';
export { checkClusterId, NOT_LEADER } from './voter-changes.ts';
