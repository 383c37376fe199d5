export { GroupCoordinator } from './group-coordinator.ts';
export { noOffset, type RequestedTopics } from './offsets/fetch.ts';
