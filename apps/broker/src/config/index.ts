export { type BrokerConfig, loadBrokerConfig, logLevelOf } from './broker-config.ts';
export { checkDynamicBrokerConfig, checkLengths, checkTopicConfig, isListKey } from './check-overrides.ts';
export { type ConfigEntry, ConfigSource, describeBrokerConfig, describeTopicConfig } from './describe-config.ts';
export { type ConfigLayers, type Overrides, resolveTopicConfig } from './layers.ts';
export type { Listener } from './listeners.ts';
export { resolveThrottleRates, type ThrottleRates } from './throttle-rates.ts';
export type { TopicConfig } from './topic-settings.ts';
