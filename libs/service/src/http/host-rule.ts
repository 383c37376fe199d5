import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';

/**
 * Keeps web pages from driving an HTTP service, and returns the reason for a refusal. A page on another site gives
 * itself away by `Origin`; one that has pointed its own name at this machine (DNS rebinding), by `Host`.
 */
export function checkHostAndOrigin(
  { host, origin }: IncomingHttpHeaders,
  allowedHosts: readonly string[],
  settingName: string,
): string | undefined {
  if (origin !== undefined && !isSameHost(origin, host)) return `Origin ${origin} does not match the Host header.`;
  // Browsers always send Host. Load balancers' HTTP/1.0 health checks do not.
  if (host === undefined) return undefined;

  const name = URL.parse(`http://${host}`)?.hostname;
  if (name === undefined) return 'The Host header is malformed.';
  const isAllowed =
    name === 'localhost' ||
    isIP(name.replace(/^\[|\]$/g, '')) !== 0 ||
    allowedHosts.some((allowed) => allowed.toLowerCase() === name);
  return isAllowed ? undefined : `Host ${name} is not allowed. Add it to ${settingName}.`;
}

function isSameHost(origin: string, host: string | undefined): boolean {
  const page = URL.parse(origin);
  return page !== null && host !== undefined && page.host === URL.parse(`${page.protocol}//${host}`)?.host;
}
