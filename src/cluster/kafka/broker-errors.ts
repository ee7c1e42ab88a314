import { ClusterError } from '../port.js';
import { protocolErrors, protocolErrorsCodesById } from './library.js';

/** What a request was for, in words. */
export interface Attempt {
  /** Completes "Could not …". */
  readonly to: string;
  /** The operation that an ACL must allow for it. */
  readonly needs?: 'Read' | 'Write' | 'Describe' | 'DescribeConfigs' | 'Create' | 'Alter' | 'Delete';
  /** Where that right is needed, if the broker's error code names something else. */
  readonly on?: 'topic';
}

/** A reply, or the part of one that concerns one topic, partition or group. */
export interface Outcome {
  readonly errorCode: number;
  readonly errorMessage?: string | null;
}

const NEXT_STEPS: Readonly<Record<string, string>> = {
  UNKNOWN_TOPIC_OR_PARTITION: 'Check the name, or create the topic.',
  MESSAGE_TOO_LARGE: "Send less at once, or raise the topic's max.message.bytes.",
  NOT_ENOUGH_REPLICAS: "Bring brokers back, or check the topic's min.insync.replicas.",
  NON_EMPTY_GROUP: 'Stop its members first.',
  INVALID_SESSION_TIMEOUT: "Choose one within the broker's group.min.session.timeout.ms and its maximum.",
  INCONSISTENT_GROUP_PROTOCOL: 'The members of a group must have an assignor in common.',
  OFFSET_METADATA_TOO_LARGE: "Raise the broker's offset.metadata.max.bytes to its default, 4096.",
};

function nextStep(code: string, attempt: Attempt): string | undefined {
  const resource = /^(TOPIC|GROUP|CLUSTER)_AUTHORIZATION_FAILED$/.exec(code)?.[1].toLowerCase();
  if (!resource) return NEXT_STEPS[code];
  return `Grant this user the ${attempt.needs ?? 'Describe'} right on the ${attempt.on ?? resource}.`;
}

/** The broker's own text is preferred, as it is the more specific. */
export function brokerError(code: string, attempt: Attempt, detail?: string | null): ClusterError {
  const known = protocolErrors[code];
  const reason = (detail || known?.message || 'The broker refused').replace(/\.?\s*$/, '');
  const message = [`Could not ${attempt.to}: ${reason} (${code}).`, nextStep(code, attempt)].filter(Boolean).join(' ');
  return new ClusterError(message, { code, retriable: known?.canRetry ?? false });
}

export function codeOf({ errorCode }: Outcome): string {
  return protocolErrorsCodesById[errorCode] ?? `KAFKA_ERROR_${errorCode}`;
}

/** An outcome that the reply left out is an error too: it must never pass for a success. */
export function errorIn(outcome: Outcome | undefined, attempt: Attempt): ClusterError | undefined {
  if (!outcome) return brokerError('NETWORK_EXCEPTION', attempt, 'The reply does not mention it');
  return outcome.errorCode === 0 ? undefined : brokerError(codeOf(outcome), attempt, outcome.errorMessage);
}

export function succeeded<T extends Outcome>(outcome: T | undefined, attempt: Attempt): T {
  const error = errorIn(outcome, attempt);
  if (error) throw error;
  return outcome as T;
}

export function closedError(): ClusterError {
  return new ClusterError('The connection to the cluster was closed by this program.', {
    code: 'CLUSTER_CLOSED',
    retriable: false,
  });
}
