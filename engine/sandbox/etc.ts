import {
  constants,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  type Stats,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isWithin, mayAccess } from '../base/files.js';
import { CERTIFICATE_VARIABLES, fromHost } from './environment.js';
import { makeFolderWithin, NEUTRAL, SANDBOX_UID } from './folders.js';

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
const isPublic = (stats: Stats): boolean => (stats.mode & 0o004) !== 0;

const isReadable = (path: string): boolean => mayAccess(path, constants.R_OK);

/** Copies what anyone may read. One copy for the run costs less than a mount for each folder in each sandbox. */
function copyPublic(from: string, to: string): void {
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [`${from}/${entry.name}`, `${to}/${entry.name}`];
    if (entry.isSymbolicLink()) symlinkSync(readlinkSync(source), target);
    else if (!isPublic(statSync(source))) continue;
    else if (entry.isDirectory()) copyPublic(source, target);
    else if (entry.isFile()) copyFileSync(source, target, constants.COPYFILE_EXCL);
  }
}

/** Puts the content of a file of /etc at its place in `dir`, where a link may have stood. */
function copyContent(file: string, dir: string): void {
  const target = join(dir, relative('/etc', file));
  // A link to a folder among the copies may lead back to the host's own.
  if (!makeFolderWithin(dir, dirname(target))) return;
  rmSync(target, { force: true });
  copyFileSync(file, target);
}

/**
 * Copies the certificates that the user's variables name anywhere in /etc, and those that /etc/ssl/certs links to in a
 * place that no sandbox shows.
 */
function copyCertificates(dir: string): void {
  const named = Object.values(fromHost(CERTIFICATE_VARIABLES)).flatMap((value) => value.split(':'));
  for (const path of new Set(['/etc/ssl/certs', ...named])) {
    if (!isWithin('/etc', path) || !isReadable(path)) continue;
    const stats = statSync(path);
    if (stats.isFile()) copyContent(path, dir);
    for (const file of stats.isDirectory() ? readdirSync(path).map((name) => join(path, name)) : []) {
      const inside = isReadable(file) ? statSync(file) : null;
      const isShown = () => path === '/etc/ssl/certs' && isWithin('/usr', realpathSync.native(file));
      if (inside?.isFile() && isPublic(inside) && !isShown()) copyContent(file, dir);
    }
  }
}

/** The files of /etc that name a sandbox's one user. */
export const accountFiles = ({ uid, gid }: { uid: number; gid: number }) => ({
  passwd: `user:x:${uid}:${gid}::${NEUTRAL.home}:/bin/bash\n`,
  group: `user:x:${gid}:\n`,
});

/** Writes a sandbox's /etc into `dir`. */
export function buildEtc(dir: string): void {
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  for (const name of [...FOLDERS, ...readdirSync('/etc').filter((folder) => RUNTIME_FOLDERS.test(folder))]) {
    const stats = statOf(name);
    if (stats?.isDirectory() && isPublic(stats)) copyPublic(join('/etc', name), join(dir, name));
  }
  for (const name of [...FILES, 'hosts'].filter((file) => statOf(file)?.isFile())) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    copyFileSync(join('/etc', name), join(dir, name));
  }
  copyCertificates(dir);
  writeFileSync(join(dir, 'hosts'), '\n127.0.0.1 localhost trial\n', { flag: 'a' });
  for (const [name, text] of Object.entries(accountFiles({ uid: SANDBOX_UID, gid: SANDBOX_UID }))) {
    writeFileSync(join(dir, name), text);
  }
  writeFileSync(join(dir, 'nsswitch.conf'), 'passwd: files\ngroup: files\nhosts: files dns\n');
}
