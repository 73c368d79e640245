import { copyFileSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SANDBOX_UID } from './availability.js';
import { NEUTRAL } from './folders.js';

/* Under root a read-only bind still shows root's private files, so a sandbox gets chosen parts of /etc. */

const FILES = [
  ['ld.so.cache', 'ld.so.conf', 'resolv.conf', 'gai.conf', 'protocols', 'services', 'localtime', 'timezone'],
  ['os-release', 'debian_version', 'mime.types', 'ssl/openssl.cnf', 'ssl/cert.pem'],
].flat();
const FOLDERS = [
  'alternatives',
  'ssl/certs',
  'pki/tls/certs',
  'pki/ca-trust',
  'ca-certificates/extracted',
  'crypto-policies',
];
const RUNTIME_FOLDERS = /^(java(-.*)?|maven|fonts|php|R)$/;

const statOf = (path: string) => statSync(join('/etc', path), { throwIfNoEntry: false });

/** Writes a sandbox's /etc into `dir`, and returns the host's folders to bind inside it. */
export function buildEtc(dir: string): string[] {
  const folders = [...FOLDERS, ...readdirSync('/etc').filter((name) => RUNTIME_FOLDERS.test(name))].filter((name) =>
    statOf(name)?.isDirectory(),
  );
  for (const name of ['.', ...folders]) mkdirSync(join(dir, name), { recursive: true });
  for (const name of [...FILES, 'hosts'].filter((file) => statOf(file)?.isFile())) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    copyFileSync(join('/etc', name), join(dir, name));
  }
  writeFileSync(join(dir, 'hosts'), '\n127.0.0.1 localhost trial\n', { flag: 'a' });
  writeFileSync(join(dir, 'passwd'), `user:x:${SANDBOX_UID}:${SANDBOX_UID}::${NEUTRAL.home}:/bin/bash\n`);
  writeFileSync(join(dir, 'group'), `user:x:${SANDBOX_UID}:\n`);
  writeFileSync(join(dir, 'nsswitch.conf'), 'passwd: files\ngroup: files\nhosts: files dns\n');
  return folders.map((name) => join('/etc', name));
}
