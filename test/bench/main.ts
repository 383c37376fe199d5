import { startBrokerProcess } from '@millrace/testing';
import { cleanUpOnSignals, PROMPT_DELETION, withCleanUp } from './clean-up.ts';
import { compare } from './compare.ts';
import { parseOptions } from './options.ts';
import { printHeading, printRows } from './table.ts';
import { targetOf } from './target.ts';
import { clientWorkloads } from './workloads/clients.ts';
import { failoverWorkloads } from './workloads/failover.ts';
import { fetchWorkloads } from './workloads/fetch.ts';
import { latencyWorkloads } from './workloads/latency.ts';
import { lifecycleWorkloads } from './workloads/lifecycle.ts';
import { produceWorkloads } from './workloads/produce.ts';
import { replicationWorkloads } from './workloads/replication.ts';

const { workloads, kafka, seconds, runs } = parseOptions([
  ...produceWorkloads,
  ...latencyWorkloads,
  ...fetchWorkloads,
  ...clientWorkloads,
  ...lifecycleWorkloads,
  ...replicationWorkloads,
  ...failoverWorkloads,
]);

const broker = await startBrokerProcess(PROMPT_DELETION, { forBenchmark: true });
cleanUpOnSignals();
await withCleanUp(() => broker.close(), runWorkloads);

async function runWorkloads(): Promise<void> {
  if (kafka) console.log('A Kafka that has just started is several times slower: discard the first run against it.');
  printHeading(kafka ? 'Kafka' : 'Plain copy', seconds, runs);
  try {
    for (const workload of workloads) {
      const missing = workload.missingProgram?.();
      if (missing) console.log(`${workload.name}: skipped, as ${missing} is not on PATH`);
      else printRows(workload.name, await compare(workload, { millrace: targetOf(broker), kafka, seconds, runs }));
    }
  } catch (error) {
    console.error(broker.log);
    throw error;
  }
}
