import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { commandLogger } from './output.js';

interface CommandModule {
  register(program: Command): void;
}

const COMMANDS = new URL('./commands/', import.meta.url);

/** Help lists these first, in the order of a key's life. */
const HELP_ORDER = ['analyze', 'locate', 'rehearse', 'lag', 'audit', 'apply', 'resize', 'status'];

function helpRank(file: string): number {
  const rank = HELP_ORDER.indexOf(file.slice(0, -'.js'.length));
  return rank < 0 ? HELP_ORDER.length : rank;
}

/** When a file bears the command's name only that one is loaded, which keeps start-up short. */
function commandFiles(commandName: string | undefined): string[] {
  const files = readdirSync(COMMANDS).filter((file) => /^[\w-]+\.[jt]s$/.test(file));
  const named = files.filter((file) => file.slice(0, -'.js'.length) === commandName);
  return named.length > 0 ? named : files.sort((a, b) => helpRank(a) - helpRank(b));
}

/** The value of a misspelt `--flag=value` is left out, as it may be a password. */
function tidied(commanderMessage: string): string {
  return commanderMessage
    .replace(/^error: /, '')
    .replace(/^(unknown option '[^'=]*)=.*'/s, "$1'")
    .trimEnd();
}

export async function buildProgram(commandName?: string): Promise<Command> {
  const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const program = new Command('keylane')
    .description(description)
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (message) => commandLogger.error(tidied(message)) });
  const modules: CommandModule[] = await Promise.all(
    commandFiles(commandName).map((file) => import(new URL(file, COMMANDS).href)),
  );
  for (const { register } of modules) register(program);
  for (const command of program.commands) {
    command.showHelpAfterError(`Run "keylane ${command.name()} --help" for its options.`);
  }
  return program;
}
