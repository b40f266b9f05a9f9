import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';

/**
 * The server to run: the configured one, the one in the package, or the one on PATH.
 * A relative path starts at the home folder, so that no workspace can supply it.
 */
export function findBinary(configured: string, extensionPath: string): string {
  if (configured) {
    return /[\\/]/.test(configured) ? path.resolve(homedir(), configured.replace(/^~[\\/]/, '')) : configured;
  }
  const bundled = path.join(extensionPath, 'bin', process.platform === 'win32' ? 'threadls.exe' : 'threadls');
  return existsSync(bundled) ? bundled : 'threadls';
}
