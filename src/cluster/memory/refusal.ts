import { ClusterError } from '../port.js';

const RETRIABLE = new Set([
  'COORDINATOR_LOAD_IN_PROGRESS',
  'COORDINATOR_NOT_AVAILABLE',
  'FENCED_LEADER_EPOCH',
  'KAFKA_STORAGE_ERROR',
  'LEADER_NOT_AVAILABLE',
  'NETWORK_EXCEPTION',
  'NOT_COORDINATOR',
  'NOT_ENOUGH_REPLICAS',
  'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
  'NOT_LEADER_OR_FOLLOWER',
  'OFFSET_NOT_AVAILABLE',
  'REQUEST_TIMED_OUT',
  'UNKNOWN_LEADER_EPOCH',
  'UNKNOWN_TOPIC_OR_PARTITION',
]);

/** The error that a broker would give, retriable where Kafka says so. */
export function refusal(code: string, subject: string): ClusterError {
  return new ClusterError(`${subject}: ${code}.`, { code, retriable: RETRIABLE.has(code) });
}

/** For requests that answer for each partition apart. */
export function orError<T>(attempt: () => T): T | { readonly error: ClusterError } {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof ClusterError) return { error };
    throw error;
  }
}
