import { dirname } from 'node:path';
import { LockedDirectory } from '@millrace/log';
import { RaftNode, type RaftOptions } from '@millrace/raft';
import { reachDirectory } from '../reach-directory.ts';
import { CandidateFile } from './candidate-file.ts';
import {
  memberOptions,
  requireFitToVote,
  requireNotAlone,
  withCurrentAddresses,
  type QuorumOptions,
} from './member-options.ts';
import { METADATA_TOPIC, QuorumStorage } from './quorum-storage.ts';
import type { Respond } from './raft-driver.ts';

export interface Member {
  readonly options: RaftOptions;
  readonly raft: RaftNode<Respond>;
  readonly locked: LockedDirectory;
  readonly storage: QuorumStorage;
  readonly candidateFile: CandidateFile;
}

/** Brings the Raft core back from the disk. A node that is refused has written no vote and no entry. */
export async function openMember(quorumOptions: QuorumOptions): Promise<Member> {
  const { config, environment } = quorumOptions;
  const { nodeId, metadataLogDir, values } = config;
  const { candidateFile, locked } = reachDirectory(metadataLogDir, () => ({
    candidateFile: new CandidateFile(environment.disk, metadataLogDir),
    locked: new LockedDirectory(environment.disk, `${metadataLogDir}/${METADATA_TOPIC.topic}`, nodeId),
  }));
  let storage: QuorumStorage | undefined;
  try {
    if (!locked.identity) {
      // An earlier process may have made the outer directory, and died before it synced that.
      await environment.disk.sync([dirname(metadataLogDir)]);
      await locked.format({ directoryId: environment.randomUuid(), nodeId });
    }
    storage = await QuorumStorage.open(locked, environment, values['log.flush.offset.checkpoint.interval.ms']);
    const durable = await Promise.race([storage.load(), storage.failed]);
    if (durable instanceof Error) throw durable;

    const options = memberOptions(quorumOptions, locked, durable);
    const raft = new RaftNode<Respond>(
      options,
      withCurrentAddresses(durable, options),
      environment.clock.monotonicMs(),
    );
    requireFitToVote(config, options, raft.voters);
    requireNotAlone(config, raft.voters);
    return { options, raft, locked, storage, candidateFile };
  } catch (error) {
    await Promise.allSettled([storage?.close()]);
    locked.unlock();
    throw error;
  }
}
