import { isIPv6 } from 'node:net';

export interface Endpoint {
  /** A name or an address, IPv6 without its brackets. Empty means all interfaces. */
  readonly host: string;
  readonly port: number;
}

const HOST_AND_PORT = /^(?:\[(?<ipv6>[^\]]+)\]|(?<name>[\w.-]*)):(?<port>\d{1,5})$/;
const MAX_PORT = 65_535;

/** Reads `host:port`, `[::1]:port` or `:port`. */
export function parseEndpoint(text: string): Endpoint | undefined {
  const { ipv6, name = '', port } = HOST_AND_PORT.exec(text)?.groups ?? {};
  if (port === undefined || Number(port) > MAX_PORT) return undefined;
  if (ipv6 !== undefined && !isIPv6(ipv6)) return undefined;
  return { host: ipv6 ?? name, port: Number(port) };
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
