#!/usr/bin/env node
import { Command, Option } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { devNodes, type DevOptions, parseBrokerCount, parseDataDir, parsePortOffset } from './dev-nodes.ts';
import { brokerProperties } from './properties.ts';
import { runNodes } from './run-nodes.ts';

const program = new Command('millrace').description(manifest.description).version(manifest.version);

const override = new Option('--override <key=value>', 'set a configuration key; may be repeated').argParser(
  (text, earlier: string[] | undefined) => [...(earlier ?? []), text],
);

program
  .command('dev')
  .description('run a broker or a cluster for development, on loopback')
  .option('--data-dir <dir>', 'where the data is kept', parseDataDir, '.millrace')
  .option('--port-offset <n>', 'add this to every port', parsePortOffset, 0)
  .option('--brokers <n>', 'how many brokers to run', parseBrokerCount, 1)
  .addOption(override)
  .action((options: DevOptions) => runNodes(() => devNodes(options)));

program
  .command('broker')
  .description('run a broker, configured by a file, KAFKA_* variables and overrides, in rising priority')
  .argument('[file.properties]', "a file with Kafka's broker keys")
  .addOption(override)
  .action((file: string | undefined, options: { override?: string[] }) =>
    runNodes(() => [brokerProperties(file, process.env, options.override)]),
  );

await program.parseAsync();
