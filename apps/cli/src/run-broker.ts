import { type Properties, runInForeground } from '@millrace/service';
import { readyLine } from './ready-line.ts';

/** The properties are gathered inside the start, so that a bad file is reported as any other failure is. */
export function runBroker(gather: () => Properties): Promise<never> {
  return runInForeground(async () => {
    const properties = gather();
    const { startBroker } = await import('@millrace/broker');
    const broker = await startBroker(properties);
    return { readyLine: readyLine(broker, properties), failed: broker.failed, close: () => broker.close() };
  });
}
