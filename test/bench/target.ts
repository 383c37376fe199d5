export interface Address {
  readonly host: string;
  readonly port: number;
}

/** What a workload runs against. Admin requests go to the first address, and the usage of all the processes is added up. */
export interface Target {
  readonly addresses: readonly [Address, ...Address[]];
  readonly pids: readonly number[];
}

type Server = Address & { readonly pid: number };

export function targetOf(first: Server, ...others: Server[]): Target {
  const addressOf = ({ host, port }: Server): Address => ({ host, port });
  return { addresses: [addressOf(first), ...others.map(addressOf)], pids: [first, ...others].map(({ pid }) => pid) };
}

export function bootstrapServers({ addresses }: Target): string[] {
  return addresses.map(({ host, port }) => `${host}:${port}`);
}
