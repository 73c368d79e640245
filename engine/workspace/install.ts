import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { arch, platform } from 'node:os';
import { join } from 'node:path';
import { digestJson, sha256 } from '../base/digest.js';
import { Once } from '../base/tasks.js';
import { listOf } from '../base/text.js';
import type { Baseline } from '../git/baseline.js';
import { type LaidFile, layFiles } from '../git/overlay.js';
import { matcher } from '../git/protect.js';
import { removeTree } from '../git/trash.js';
import { Evidence, Store } from '../receipts/store.js';
import { homeIn, workspaceIn } from '../sandbox/folders.js';
import { writeRegistrySettings } from '../sandbox/registries.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Install } from '../spec/types.js';
import type { FrozenStudy } from './frozen-study.js';
import { claimInstall } from './install-cache.js';
import { copyMissing, largeFolders, movePaths } from './large-folders.js';
import { holdsOwnPath } from './search.js';
import { type RunSetup, SetupError } from './setup.js';
import type { TempFolder } from './temp-folder.js';

/** What a cell's `install` left. It lies under each of the cell's trees. */
export interface Layer {
  /** Of the command, its environment, the toolchain and the key files. */
  digest: string;
  /** When it was finished, in milliseconds. */
  builtAt: number;
  /** What it left in the workspace: its large folders, by their paths, and the rest. */
  large: { dir: string; paths: string[] };
  small: string;
  home: string;
  /**
   * Null, unless the install works only at the path where it ran, as a virtual environment does, and no sandbox gives
   * every tree that path. Then this installs again for one tree, whose sources `checkOut` writes.
   */
  installAt: ((workspace: string, home: string, checkOut: () => Promise<void>) => Promise<void>) | null;
  release(): Promise<void>;
}

interface Facts {
  large: string[];
  isBound: boolean;
}

const LOG = 'install.log';
const FACTS = 'install.json';

/** Asks the programs themselves, since a version manager's shim stays the same file when its version changes. */
const TOOLCHAIN = `uname -sm; cat /etc/os-release
for program in node npm python3 rustc javac ruby cc; do command -v $program && $program --version; done
command -v go && go version
for word do command -v "$word" && ls -lL "$(command -v "$word")"; done`;

/** `mine` opens many runtimes, and the machine's programs do not change meanwhile. */
const toolchains = new Once<string>();

export interface InstallerOptions {
  study: FrozenStudy;
  sandbox: Sandbox;
  temp: TempFolder;
  signal: AbortSignal;
  runSetup: RunSetup;
}

/** Runs each distinct install once. It sees only its key files, so no cell's source can reach another through it. */
export class Installer {
  /** So that the cells which share an install that fails do not each wait for it. */
  readonly #failures = new Map<string, { error: SetupError; log: Buffer }>();

  constructor(private readonly options: InstallerOptions) {}

  /** `evidence` gets the install's log, whenever that ran. Throws a `SetupError` if it fails. */
  async layerOf(install: Install, baseline: Baseline, evidence?: Evidence): Promise<Layer> {
    const { study, sandbox } = this.options;
    const files = await baseline.filesAfter(null, matcher(install.key), { checkedOut: true });
    const digest = digestJson({
      run: install.run,
      files: files.map(({ path, mode, content }) => [path, mode, sha256(content)]).sort(),
      env: study.spec.env,
      inputs: study.inputs.forInstall(install.run).pins,
      machine: [platform(), arch(), sandbox.isolates, study.spec.isolation.mounts, await this.#toolchain(install)],
    }).slice(0, 32);

    const build = (dir: string) => this.#build(digest, install, files, dir);
    const { dir, release } = await claimInstall(digest, this.options, build).catch((error) => {
      const log = this.#failures.get(digest)?.log;
      if (log) evidence?.write(LOG, log);
      throw error;
    });
    if (existsSync(join(dir, LOG))) evidence?.copy(LOG, join(dir, LOG));
    const { large, isBound }: Facts = JSON.parse(readFileSync(join(dir, FACTS), 'utf8'));
    const installAt = async (workspace: string, home: string, checkOut: () => Promise<void>) => {
      const installed = `${workspace}.installed`;
      await this.#run(install, files, { workspace, home });
      renameSync(workspace, installed);
      await checkOut();
      await copyMissing(installed, workspace);
      await removeTree(installed);
    };
    const places = { large: { dir: join(dir, 'large'), paths: large }, small: workspaceIn(dir), home: homeIn(dir) };
    return {
      digest,
      builtAt: statSync(join(dir, FACTS)).mtimeMs,
      ...places,
      installAt: isBound ? installAt : null,
      release,
    };
  }

  #toolchain({ run }: Install): Promise<string> {
    const { study, sandbox, temp } = this.options;
    const { env, isolation } = study.spec;
    const args = [...new Set(run.match(/(?<=^|[\s;&|(])[a-z][\w.+-]*(?=\s|$)/g))];
    return toolchains.get(digestJson([args, env, isolation, sandbox.isolates, process.env.PATH]), () =>
      temp.withPath(async (dir) => {
        const inputs = study.inputs.forInstall('').folder;
        const session = await sandbox.open({ dir, inputs, env, network: 'none', mounts: isolation.mounts });
        const { stdout } = await session.exec(TOOLCHAIN, { args, timeout: 120 }).finally(() => session.close());
        return stdout;
      }),
    );
  }

  async #build(digest: string, install: Install, files: LaidFile[], dir: string): Promise<void> {
    const failure = this.#failures.get(digest);
    if (failure) throw failure.error;
    const [workspace, home] = [workspaceIn(dir), homeIn(dir)];
    try {
      await this.#run(install, files, { workspace, home, evidence: new Evidence(new Store(dir), '.') });
    } catch (error) {
      const log = existsSync(join(dir, LOG)) ? readFileSync(join(dir, LOG)) : Buffer.alloc(0);
      if (error instanceof SetupError) this.#failures.set(digest, { error, log });
      throw error;
    }
    const isBound = !this.options.sandbox.isolates && (await holdsOwnPath(dir, [workspace, home]));
    if (isBound) await Promise.all([workspace, home].map(removeTree));
    const holdsKeyFile = (folder: string) => files.some(({ path }) => path.startsWith(`${folder}/`));
    const large = isBound ? [] : largeFolders(workspace, (folder) => !holdsKeyFile(folder));
    movePaths(large, workspace, join(dir, 'large'));
    writeFileSync(join(dir, FACTS), JSON.stringify({ large, isBound } satisfies Facts));
  }

  /** Installs in a new folder, and takes the key files out of it again: each tree has its own. */
  async #run({ run }: Install, files: LaidFile[], place: { workspace: string; home: string; evidence?: Evidence }) {
    const { study, runSetup } = this.options;
    for (const folder of [place.workspace, place.home]) mkdirSync(folder, { recursive: true });
    layFiles(place.workspace, files);
    await writeRegistrySettings(place.home);
    try {
      await runSetup({ name: 'install', run, inputs: study.inputs.forInstall(run).folder, ...place });
    } catch (error) {
      const seen = files.length > 0 ? `only ${listOf(files.map(({ path }) => path))}` : 'no file of the repository';
      if (error instanceof SetupError)
        error.message += ` It saw ${seen}. What needs more belongs in "key", or in "setup".`;
      throw error;
    }
    layFiles(
      place.workspace,
      files.map(({ path }) => ({ path, content: null })),
    );
  }
}
