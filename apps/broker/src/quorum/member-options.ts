import type { LockedDirectory } from '@millrace/log';
import { DEFAULT_TUNING, type DurableState, type RaftOptions, type Tuning, type Voter } from '@millrace/raft';
import { formatEndpoint, StartupError } from '@millrace/service';
import type { BrokerConfig, Listener } from '../config/index.ts';
import { MAX_ENTRY_BYTES } from '../controller/metadata-log.ts';
import type { Environment } from '../environment.ts';

export interface QuorumOptions {
  readonly config: BrokerConfig;
  readonly environment: Environment;
  /** The controller's, as they were bound. */
  readonly listeners: readonly Listener[];
  /** A formatted directory of log.dirs, if there is one. */
  readonly dataOwner: LockedDirectory | undefined;
}

/** The address of a node that has no controller listener. */
const NO_ADDRESS = '';

/** Says who this node is to Raft, or throws a StartupError if its disks and its configuration disagree. */
export function memberOptions(options: QuorumOptions, locked: LockedDirectory, durable: DurableState): RaftOptions {
  const { config, environment, dataOwner } = options;
  const { voters, bootstrapServers, foundsAlone } = config.quorum;
  const storedId = (durable.entries.findLast((entry) => entry.kind === 'voters') ?? durable.snapshot)?.clusterId;
  requireSameCluster(options, locked.path, storedId);

  const self = { id: config.nodeId, address: ownAddress(options) };
  const founders = foundsAlone ? [self] : voters.map(({ id, address }) => ({ id, address: formatEndpoint(address) }));
  // Data without metadata means a lost disk. Such a node neither founds a cluster nor helps others to.
  const mustRejoin = dataOwner !== undefined && storedId === undefined;
  const otherFounders = founders.filter(({ id }) => id !== self.id).map(({ address }) => address);
  return {
    ...self,
    directoryId: locked.identity!.directoryId,
    initialVoters: mustRejoin ? [] : founders,
    bootstrapAddresses: [...bootstrapServers.map(formatEndpoint), ...(mustRejoin ? otherFounders : [])],
    clusterId: dataOwner?.identity?.clusterId ?? config.values['cluster.id'] ?? undefined,
    proposedClusterId: environment.randomUuid(),
    random: environment.random,
    tuning: tuningOf(config),
  };
}

/** Nodes may move between starts, so an address in the configuration beats the one in the log. */
export function withCurrentAddresses(durable: DurableState, member: RaftOptions): DurableState {
  const addresses = new Map([...member.initialVoters, member].map(({ id, address }) => [id, address]));
  const readdress = (voters: readonly Voter[]): Voter[] =>
    voters.map((voter) => ({ ...voter, address: addresses.get(voter.id) ?? voter.address }));
  const { hardState, snapshot, entries } = durable;
  return {
    hardState,
    snapshot: snapshot && { ...snapshot, voters: readdress(snapshot.voters) },
    entries: entries.map((entry) => (entry.kind === 'voters' ? { ...entry, voters: readdress(entry.voters) } : entry)),
  };
}

/** A voter can be elected, and would then lead a quorum that cannot reach it. */
export function requireFitToVote({ isController }: BrokerConfig, member: RaftOptions, voters: readonly Voter[]): void {
  if (!voters.some(({ directoryId }) => directoryId === member.directoryId)) return;
  if (isController && (member.address !== NO_ADDRESS || voters.length === 1)) return;
  throw new StartupError(
    `Node ${member.id} is one of the voters (${voters.map(({ id }) => id).join(', ')}), so it needs the controller ` +
      'role and a controller listener. Check process.roles and controller.quorum.voters, or remove the voter first.',
  );
}

/** Nodes that once ran alone would each go on as a cluster of their own. Only the first voter may, and others join it. */
export function requireNotAlone({ nodeId, quorum, metadataLogDir }: BrokerConfig, voters: readonly Voter[]): void {
  if (voters.length !== 1 || voters[0]!.id !== nodeId || (quorum.voters[0]?.id ?? nodeId) === nodeId) return;
  throw new StartupError(
    `The metadata in ${metadataLogDir} is of a quorum of this node alone, but controller.quorum.voters names another first. ` +
      'To grow that cluster, name this node first and start the others empty. To join another, start with empty directories.',
  );
}

/** What an operator can do about a node that finds no leader. */
export function adviceWithoutLeader({ config, dataOwner }: QuorumOptions, voters: readonly Voter[]): string {
  if (voters.length > 0) {
    const names = voters.map(({ id, address }) => `${id}@${address}`).join(',');
    return `More than half of the voters (${names}) must be up, each with its own metadata.`;
  }
  if (dataOwner) {
    return `${dataOwner.path} belongs to a cluster, but this node has none of its metadata, and waits for a copy. Start the other voters, or check metadata.log.dir.`;
  }
  if (config.quorum.voters.length > 0) {
    return 'A new cluster forms only when all of controller.quorum.voters are up, each with the same list.';
  }
  return 'With controller.quorum.bootstrap.servers this node only joins a cluster. To found one, set controller.quorum.voters on each controller.';
}

function requireSameCluster({ config, dataOwner }: QuorumOptions, path: string, storedId: string | undefined): void {
  const configuredId = config.values['cluster.id'];
  const dataId = dataOwner?.identity?.clusterId;
  if (dataOwner && storedId !== dataId && (storedId !== undefined || config.quorum.foundsAlone)) {
    const found = storedId === undefined ? 'is empty' : `belongs to cluster ${storedId}`;
    throw new StartupError(
      `${dataOwner.path} belongs to cluster ${dataId}, but the metadata in ${path} ${found}. Check log.dirs and metadata.log.dir.`,
    );
  }
  const ownId = storedId ?? dataId;
  if (configuredId !== null && ownId !== undefined && configuredId !== ownId) {
    const owner = storedId === undefined ? dataOwner?.path : path;
    throw new StartupError(`cluster.id is ${configuredId}, but ${owner} belongs to cluster ${ownId}.`);
  }
}

function ownAddress({ config, listeners: [listener] }: QuorumOptions): string {
  const seat = config.quorum.voters.find(({ id }) => id === config.nodeId);
  if (seat?.address.port) return formatEndpoint(seat.address);
  if (!listener) return NO_ADDRESS;
  return formatEndpoint({ host: listener.advertisedHost, port: listener.advertisedPort || listener.port });
}

function tuningOf({ values }: BrokerConfig): Partial<Tuning> {
  const fetchTimeoutMs = values['controller.quorum.fetch.timeout.ms'];
  return {
    fetchTimeoutMs,
    fetchMaxWaitMs: Math.min(DEFAULT_TUNING.fetchMaxWaitMs, Math.floor(fetchTimeoutMs / 4)),
    electionTimeoutMs: values['controller.quorum.election.timeout.ms'],
    requestTimeoutMs: values['controller.quorum.request.timeout.ms'],
    retryBackoffMs: values['controller.quorum.retry.backoff.ms'],
    maxBytes: MAX_ENTRY_BYTES,
  };
}
