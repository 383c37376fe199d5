export { logLevelOf } from './config/index.ts';
export { startBroker, type RunningBroker } from './start-broker.ts';
