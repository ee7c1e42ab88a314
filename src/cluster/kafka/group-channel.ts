import type {
  Assignment,
  Commit,
  CommitResult,
  GroupChannel,
  JoinRequest,
  JoinResult,
  MemberIdentity,
} from '../group-port.js';
import { isRetriable } from '../port.js';
import { codeOf, errorIn, type Outcome } from './broker-errors.js';
import { type Brokers, versionsRequest } from './brokers.js';
import { commitRequest, commitResults } from './commits.js';
import { decodeAssignment, decodeSubscription, encodeAssignment, encodeSubscription } from './consumer-protocol.js';
import { heartbeatV3, joinGroupV5, leaveGroupV3, syncGroupV3 } from './library.js';
import type { Request } from './link.js';
import type { LinkPool } from './link-pool.js';
import type { Address } from './options.js';

const MIN_PATIENCE_MS = 2000;

export class KafkaGroupChannel implements GroupChannel {
  readonly #brokers: Brokers;
  readonly #pool: LinkPool;
  readonly #group: string;
  #coordinator: Promise<Address> | undefined;
  #sessionTimeoutMs: number;

  constructor(brokers: Brokers, group: string, sessionTimeoutMs = 45_000) {
    this.#brokers = brokers;
    this.#sessionTimeoutMs = sessionTimeoutMs;
    this.#pool = brokers.openPool();
    this.#group = group;
  }

  async join(request: JoinRequest): Promise<JoinResult> {
    const { memberId, instanceId, sessionTimeoutMs, rebalanceTimeoutMs, subscription } = request;
    this.#sessionTimeoutMs = sessionTimeoutMs;
    const protocols = request.protocols.map((name) => ({ name, metadata: encodeSubscription(subscription, name) }));
    const timeouts = [Math.ceil(sessionTimeoutMs), Math.ceil(rebalanceTimeoutMs)] as const;
    // A join may be silent for a minute. This goes ahead of it, and ends a connection that died while it was idle.
    this.#call(versionsRequest).catch(() => {});
    const reply = await this.#call<joinGroupV5.JoinGroupResponse>(
      (connection, done) =>
        joinGroupV5.api(connection, this.#group, ...timeouts, memberId, instanceId, 'consumer', protocols, null, done),
      // A dynamic member's first join is answered at once.
      this.#brokers.settings.requestTimeoutMs + (memberId === '' && instanceId === null ? 0 : rebalanceTimeoutMs),
    );
    if (codeOf(reply) === 'MEMBER_ID_REQUIRED') return { kind: 'memberIdRequired', memberId: reply.memberId ?? '' };
    this.#check(reply, 'join');
    const protocol = reply.protocolName ?? '';
    return {
      kind: 'joined',
      memberId: reply.memberId ?? '',
      generation: reply.generationId,
      protocol,
      members: reply.members.map((member) => ({
        memberId: member.memberId,
        instanceId: member.groupInstanceId ?? null,
        subscription: decodeSubscription(member.metadata ?? Buffer.alloc(0), protocol),
      })),
    };
  }

  async sync(member: MemberIdentity, assignments: ReadonlyMap<string, Assignment>): Promise<Assignment> {
    const { generation, memberId, instanceId } = member;
    const encoded = Array.from(assignments, ([memberId, share]) => ({ memberId, assignment: encodeAssignment(share) }));
    const reply = await this.#call<syncGroupV3.SyncGroupResponse>(
      (connection, done) =>
        syncGroupV3.api(connection, this.#group, generation, memberId, instanceId, null, null, encoded, done),
      // It waits for the leader, or for the session of a dead leader to end.
      this.#brokers.settings.requestTimeoutMs + this.#sessionTimeoutMs,
    );
    this.#check(reply, 'get an assignment in');
    return decodeAssignment(reply.assignment);
  }

  async heartbeat({ generation, memberId, instanceId }: MemberIdentity): Promise<void> {
    const reply = await this.#call<heartbeatV3.HeartbeatResponse>((connection, done) =>
      heartbeatV3.api(connection, this.#group, generation, memberId, instanceId, done),
    );
    this.#check(reply, 'send a heartbeat to');
  }

  async commit(member: MemberIdentity, commits: readonly Commit[]): Promise<CommitResult[]> {
    const results = commitResults(this.#group, commits, await this.#call(commitRequest(this.#group, member, commits)));
    if (results.some(({ error }) => isRetriable(error))) this.#coordinator = undefined;
    return results;
  }

  async leave({ memberId, instanceId }: MemberIdentity): Promise<void> {
    const reply = await this.#call<leaveGroupV3.LeaveGroupResponse>((connection, done) =>
      leaveGroupV3.api(connection, this.#group, [{ memberId, groupInstanceId: instanceId }], done),
    );
    for (const outcome of [reply, ...reply.members]) this.#check(outcome, 'leave');
  }

  close(): void {
    this.#pool.close();
  }

  /** A stalled connection is given up while the session can still be saved on a new one. */
  get #patienceMs(): number {
    return Math.min(this.#brokers.settings.requestTimeoutMs, Math.max(MIN_PATIENCE_MS, this.#sessionTimeoutMs / 3));
  }

  async #call<Reply>(request: Request<Reply>, patienceMs = this.#patienceMs): Promise<Reply> {
    // Callers wait on one look-up, which keeps their requests in order.
    this.#coordinator ??= this.#brokers.coordinatorOf(this.#group, this.#pool, this.#patienceMs);
    const coordinator = this.#coordinator;
    try {
      return await this.#pool.call(await coordinator, request, patienceMs);
    } catch (error) {
      if (this.#coordinator === coordinator) this.#coordinator = undefined;
      throw error;
    }
  }

  #check(outcome: Outcome, verb: string): void {
    const error = errorIn(outcome, { to: `${verb} group "${this.#group}"`, needs: 'Read' });
    if (!error) return;
    if (error.retriable) this.#coordinator = undefined;
    this.#brokers.noteRefusal(error);
    throw error;
  }
}
