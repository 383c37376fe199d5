/** A metric's values at the time of a scrape. Services build these on demand, so hot paths only add to numbers. */
export interface MetricFamily {
  readonly name: string;
  readonly help: string;
  readonly type: 'counter' | 'gauge';
  readonly samples: readonly { readonly labels: Record<string, string>; readonly value: number }[];
}

/** One number, or one for each set of labels. */
type MetricValues = number | MetricFamily['samples'];

export function gauge(name: string, help: string, values: MetricValues): MetricFamily {
  return { name, help, type: 'gauge', samples: samplesOf(values) };
}

export function counter(name: string, help: string, values: MetricValues): MetricFamily {
  return { name, help, type: 'counter', samples: samplesOf(values) };
}

/** Writes the families, and the process's own, in Prometheus's text format. */
export async function renderMetrics(families: MetricFamily[]): Promise<{ contentType: string; text: string }> {
  const { Counter, Gauge, Registry } = await import('prom-client');
  const registry = new Registry();
  for (const { name, help, type, samples } of [...families, ...processMetrics()]) {
    const labelNames = [...new Set(samples.flatMap(({ labels }) => Object.keys(labels)))];
    const metric = new (type === 'counter' ? Counter : Gauge)({ name, help, labelNames, registers: [registry] });
    // A metric without label names starts with a sample of 0, which an empty family must not show.
    metric.remove({});
    for (const { labels, value } of samples) metric.inc(labels, value);
  }
  return { contentType: registry.contentType, text: await registry.metrics() };
}

/** prom-client's default metrics would keep a 10 ms timer running in an idle process. */
function processMetrics(): MetricFamily[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed, external } = process.memoryUsage();
  const busyMs = performance.eventLoopUtilization().active;
  return [
    counter('process_cpu_seconds_total', 'User and system CPU time.', (user + system) / 1e6),
    gauge('process_start_time_seconds', 'Start time since the epoch.', performance.timeOrigin / 1000),
    gauge('process_resident_memory_bytes', 'Resident memory.', rss),
    gauge('nodejs_heap_size_used_bytes', "Live and uncollected objects on the main thread's heap.", heapUsed),
    gauge('nodejs_external_memory_bytes', "The main thread's memory outside the heap.", external),
    counter('nodejs_eventloop_active_seconds_total', 'Time that the event loop was busy.', busyMs / 1000),
  ];
}

function samplesOf(values: MetricValues): MetricFamily['samples'] {
  return typeof values === 'number' ? [{ labels: {}, value: values }] : values;
}
