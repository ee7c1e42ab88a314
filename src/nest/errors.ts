import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import { type Observable, tap } from 'rxjs';
import { KeylaneContext } from './context.js';

const thrown = new WeakMap<KeylaneContext, unknown>();

/**
 * Nest turns what a handler throws into "Internal server error" before a transport sees it. With this interceptor, a
 * PermanentError counts as one, and logs and dead letters give the real cause. It leaves other transports alone.
 */
export class KeylaneErrorInterceptor implements NestInterceptor {
  intercept(execution: ExecutionContext, next: CallHandler): Observable<unknown> {
    const context = execution.getArgByIndex(1);
    if (!(context instanceof KeylaneContext)) return next.handle();
    return next.handle().pipe(tap({ error: (error) => thrown.set(context, error) }));
  }
}

/** `filtered` is what Nest's exception filters made of the error, which is often a plain object. */
export function causeOf(context: KeylaneContext, filtered: unknown): unknown {
  return thrown.get(context) ?? filtered;
}
