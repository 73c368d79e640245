import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { findProgram, pathFolders } from './programs.js';

/** Version managers look under HOME, which a session replaces. These say where the real folders are. */
const TOOLCHAIN_HOMES = {
  RUSTUP_HOME: '.rustup',
  PYENV_ROOT: '.pyenv',
  RBENV_ROOT: '.rbenv',
  ASDF_DATA_DIR: '.asdf',
  VOLTA_HOME: '.volta',
  MISE_DATA_DIR: '.local/share/mise',
  JAVA_HOME: null,
  GOROOT: null,
};
const TOOLCHAIN_CHOICES = ['RUSTUP_TOOLCHAIN', 'PYENV_VERSION', 'RBENV_VERSION'];

export const CERTIFICATE_VARIABLES = [
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'NODE_EXTRA_CA_CERTS',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
  'AWS_CA_BUNDLE',
  'CARGO_HTTP_CAINFO',
  'npm_config_cafile',
];
const PROXY_VARIABLES = ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY', 'https_proxy', 'http_proxy', 'no_proxy'];
const REGISTRY_VARIABLES = [
  ['npm_config_registry', 'NPM_CONFIG_REGISTRY', 'BUN_CONFIG_REGISTRY', 'YARN_NPM_REGISTRY_SERVER'],
  ['PIP_INDEX_URL', 'PIP_EXTRA_INDEX_URL', 'PIP_TRUSTED_HOST'],
  ['UV_DEFAULT_INDEX', 'UV_INDEX', 'UV_INDEX_URL', 'UV_EXTRA_INDEX_URL'],
  ['GOPROXY', 'GOSUMDB', 'GONOSUMDB', 'GONOPROXY', 'GOPRIVATE'],
].flat();

/** The host's values of these variables, where it has one. */
export const fromHost = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));

export function toolchainHomes(): Record<string, string> {
  const homes = Object.entries(TOOLCHAIN_HOMES).map(([name, folder]) => [
    name,
    process.env[name] ?? (folder && join(homedir(), folder)),
  ]);
  return Object.fromEntries(homes.filter(([, path]) => path && existsSync(path)));
}

/**
 * A shim of mise looks for the version in the project, then in the user's settings, and then runs the next program on
 * PATH. A session lacks those settings, which may hold secrets, so the versions that they choose are put next on PATH.
 */
function miseEnvironment(): Record<string, string> {
  const shims = join(toolchainHomes().MISE_DATA_DIR ?? '/nonexistent', 'shims');
  const folders = pathFolders();
  const mise = folders.includes(shims) && findProgram('mise');
  if (!mise) return {};
  const env = { ...process.env, MISE_OFFLINE: '1' };
  const chosen = spawnSync(mise, ['bin-paths'], { cwd: '/', env, encoding: 'utf8', timeout: 30_000 }).stdout ?? '';
  return {
    PATH: folders
      .flatMap((folder) => (folder === shims ? [shims, ...chosen.split('\n').filter(Boolean)] : folder))
      .join(delimiter),
    // Nobody is there to answer whether the project's mise.toml is trusted, and the installed tools are read-only.
    MISE_TRUSTED_CONFIG_PATHS: '/',
    MISE_OFFLINE: '1',
  };
}

export const COMMON_ENVIRONMENT = {
  LANG: 'C.UTF-8',
  // Test ids that follow the order of a set must be the same in every run.
  PYTHONHASHSEED: '0',
};

/** What every command that uses this machine's programs inherits. Nothing else of the user's environment reaches it. */
export const inheritedEnvironment = (): Record<string, string> => ({
  PATH: process.env.PATH ?? '/usr/bin:/bin',
  ...COMMON_ENVIRONMENT,
  ...(process.platform === 'darwin' && { LANG: 'en_US.UTF-8' }),
  SHELL: existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh',
  ...toolchainHomes(),
  ...miseEnvironment(),
  ...fromHost([...TOOLCHAIN_CHOICES, ...CERTIFICATE_VARIABLES]),
});

/** What a command on the host's network needs to get out. */
export const hostNetworkEnvironment = (): Record<string, string> =>
  fromHost([...PROXY_VARIABLES, ...REGISTRY_VARIABLES]);

/** Passwords inside the URLs that `hostNetworkEnvironment` passes on. */
export const networkPasswords = (): string[] =>
  Object.values(hostNetworkEnvironment()).flatMap((value) =>
    [...value.matchAll(/\/\/[^/:@]*:([^/@]+)@/g)].map(([, password]) => password as string),
  );

export const homeEnvironment = (home: string, tmp: string): Record<string, string> => ({
  HOME: home,
  TMPDIR: tmp,
  XDG_CONFIG_HOME: join(home, '.config'),
  XDG_CACHE_HOME: join(home, '.cache'),
  XDG_DATA_HOME: join(home, '.local/share'),
  XDG_STATE_HOME: join(home, '.local/state'),
});
