export { BrokerProcess, MILLRACE_BIN, startBrokerProcess } from './broker-process.ts';
export { ManualClock } from './manual-clock.ts';
export { SimulatedDisk, type Crash } from './disk/simulated-disk.ts';
export { Random } from './random.ts';
