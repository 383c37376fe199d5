import type { RunningBroker } from '@millrace/broker';
import { createLogger, type Properties, runInForeground } from '@millrace/service';
import { readyLine } from './ready-line.ts';

type RunningNode = RunningBroker & { readonly properties: Properties };

/** The properties are gathered inside the start, so that a bad file is reported as any other failure is. */
export function runNodes(gather: () => Properties[]): Promise<never> {
  return runInForeground(async (signal) => {
    const nodes = await startAll(gather(), signal);
    return {
      readyLine: readyLine(nodes),
      failed: Promise.race(nodes.map(({ failed }) => failed)),
      // Several nodes in one process are a whole cluster.
      close: () => closeAll(nodes, { handsOver: nodes.length === 1 }),
    };
  });
}

/** Nodes wait for each other, so they start together, and the first that fails calls the others off. */
async function startAll(configurations: Properties[], stopSignal: AbortSignal): Promise<RunningNode[]> {
  const { logLevelOf, startBroker } = await import('@millrace/broker');
  const failure = new AbortController();
  const signal = AbortSignal.any([stopSignal, failure.signal]);
  const start = async (properties: Properties): Promise<RunningNode> => {
    const service = configurations.length > 1 ? `broker-${properties['node.id']}` : 'broker';
    const logger = createLogger({ service, level: logLevelOf(properties) });
    return { ...(await startBroker(properties, { logger, signal })), properties };
  };

  const outcomes = await Promise.all(configurations.map((each) => start(each).catch((error) => failure.abort(error))));
  const nodes = outcomes.filter((node) => node !== undefined);
  if (!failure.signal.aborted) return nodes;
  await closeAll(nodes, { handsOver: false });
  throw failure.signal.reason;
}

async function closeAll(nodes: readonly RunningNode[], options: { handsOver: boolean }): Promise<void> {
  const outcomes = await Promise.allSettled(nodes.map((node) => node.close(options)));
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}
