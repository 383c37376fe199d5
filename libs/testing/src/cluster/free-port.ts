import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

const taken = new Set<number>();

/**
 * Each of the two test workers has its own half of the ports below those that the system hands out, so a port stays
 * free while its node is down.
 */
export function randomPort(): number {
  const half = Number(process.env.VITEST_POOL_ID ?? 0) % 2;
  return randomInt(10_000, 20_000) + half * 11_000;
}

export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = randomPort();
    if (taken.has(port)) continue;
    taken.add(port);
    if (await isFree(port)) return port;
  }
  throw new Error('Found no free port on loopback');
}

export async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return false;
  }
  await once(server.close(), 'close');
  return true;
}
