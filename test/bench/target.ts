export interface Address {
  readonly host: string;
  readonly port: number;
}

/** What a workload runs against. Load goes to the first address, and the usage of all the processes is added up. */
export interface Target {
  readonly addresses: readonly [Address, ...Address[]];
  readonly pids: readonly number[];
}

export function targetOf({ host, port, pid }: Address & { readonly pid: number }): Target {
  return { addresses: [{ host, port }], pids: [pid] };
}

export function bootstrapServers({ addresses }: Target): string[] {
  return addresses.map(({ host, port }) => `${host}:${port}`);
}
