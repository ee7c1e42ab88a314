/** `console` and pino fit as they are. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

const ignore = (): void => {};

export const silentLogger: Logger = { info: ignore, warn: ignore, error: ignore };

/** Warnings and errors on standard error. */
export const defaultLogger: Logger = {
  info: ignore,
  warn: (message) => console.warn(`keylane: ${message}`),
  error: (message) => console.error(`keylane: ${message}`),
};
