import { BROKER_TABLE } from './broker-settings.ts';
import type { THROTTLE_SETTINGS } from './cluster-settings.ts';
import type { ConfigLayers } from './layers.ts';

/** The overrides must have passed `checkDynamicBrokerConfig`. */
export function resolveThrottleRates(layers: ConfigLayers): ThrottleRates {
  const rateOf = (key: keyof typeof THROTTLE_SETTINGS): number => {
    const text = layers.broker.get(key) ?? layers.cluster.get(key) ?? layers.static.properties[key];
    return text === undefined ? Infinity : (BROKER_TABLE.parse(key, text) as number);
  };
  return {
    leaderBytesPerSecond: rateOf('leader.replication.throttled.rate'),
    followerBytesPerSecond: rateOf('follower.replication.throttled.rate'),
  };
}

/** Infinity where none is set. */
export interface ThrottleRates {
  readonly leaderBytesPerSecond: number;
  readonly followerBytesPerSecond: number;
}
