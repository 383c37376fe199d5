export { BrokerProcess, MILLRACE_BIN, startBrokerProcess } from './broker-process.ts';
export { ManualClock } from './manual-clock.ts';
export { SimulatedDisk, type Crash } from './disk/simulated-disk.ts';
export { Random } from './random.ts';
export { isFree, randomPort } from './cluster/free-port.ts';
export type { NodeProcess } from './cluster/node-process.ts';
export { ProcessCluster, type ClusterOptions } from './cluster/process-cluster.ts';
