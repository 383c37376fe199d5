export { startBroker, type RunningBroker } from './start-broker.ts';
