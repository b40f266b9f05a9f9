#!/usr/bin/env node
// Runs the binary in this platform's package.
'use strict';

const { accessSync, constants } = require('node:fs');

const windows = process.platform === 'win32';
const name = `@threadls/${process.platform}-${process.arch}`;
const args = process.argv.slice(2);

function fail(message) {
  console.error(`threadls: ${message}`);
  process.exit(1);
}

let program;
try {
  program = require.resolve(`${name}/bin/threadls${windows ? '.exe' : ''}`);
  accessSync(program, constants.X_OK);
} catch (error) {
  if (program) fail(error.message);
  fail(
    name in require('../package.json').optionalDependencies
      ? `the package ${name} is missing; install threadls again, without --omit=optional`
      : `there is no build for ${process.platform} on ${process.arch}`,
  );
}

// From Node 22.15 on, the binary takes this process's place.
if (!windows && process.execve) process.execve(program, [program, ...args], process.env);

const child = require('node:child_process').spawn(program, args, { stdio: 'inherit' });
// A terminal sends its keys' signals to the child too, which would take a second Ctrl-C for a wish to quit.
const fromTerminal = (signal) =>
  windows || (['SIGINT', 'SIGQUIT'].includes(signal) && [0, 1, 2].some(require('node:tty').isatty));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', windows ? 'SIGBREAK' : 'SIGQUIT']) {
  process.on(signal, () => fromTerminal(signal) || child.kill(signal));
}
child.on('error', (error) => fail(error.message));
child.on('exit', (code, signal) => process.exit(code ?? 128 + require('node:os').constants.signals[signal]));
