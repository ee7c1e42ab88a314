import { type ChildProcess, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const PROJECT_ROOT = fileURLToPath(new URL('../../', import.meta.url));
export const CLI_PATH = `${PROJECT_ROOT}dist/cli/main.js`;

export interface RunOptions {
  readonly stdin?: string | Uint8Array;
  /** Added to the test's environment. An undefined value removes a variable. */
  readonly env?: Record<string, string | undefined>;
  readonly cwd?: string;
  readonly timeoutMs?: number;
}

export interface RunResult {
  /** Null when a signal ended it, as the time-out does. */
  readonly exitCode: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Running {
  readonly child: ChildProcess;
  /** What it has printed so far. */
  readonly output: { stdout: string; stderr: string };
  readonly finished: Promise<RunResult>;
}

/** KAFKA_BROKERS is not passed on: a command reaches a broker only when its test says so. */
export function startProcess(command: string, args: readonly string[], options: RunOptions = {}): Running {
  const child = spawn(command, args, {
    cwd: options.cwd ?? PROJECT_ROOT,
    env: { ...process.env, KAFKA_BROKERS: undefined, FORCE_COLOR: undefined, COLUMNS: undefined, ...options.env },
    timeout: options.timeoutMs ?? 120_000,
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  // A command may exit without reading its input.
  child.stdin.on('error', () => {}).end(options.stdin);
  const finished = new Promise<RunResult>((resolve, reject) => {
    child.on('error', reject).on('close', (exitCode) => resolve({ exitCode, ...output }));
  });
  return { child, output, finished };
}

export function startCli(args: readonly string[], options?: RunOptions): Running {
  return startProcess(process.execPath, [CLI_PATH, ...args], options);
}

/** Runs the built command. */
export function runCli(args: readonly string[], options?: RunOptions): Promise<RunResult> {
  return startCli(args, options).finished;
}

/** Runs the built command with `--json`, which must succeed, and parses its output. */
export async function runCliJson(args: readonly string[], options?: RunOptions) {
  const { exitCode, stdout, stderr } = await runCli([...args, '--json'], options);
  if (exitCode !== 0) throw new Error(`keylane ${args.join(' ')} exited with ${exitCode}: ${stderr}`);
  return JSON.parse(stdout);
}
