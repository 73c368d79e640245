import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { mapAt, valueAt } from '../base/json.js';
import { messageOf, unmet } from '../base/refusal.js';
import { withoutBom } from '../base/text.js';

/*
 * A session has a home of its own, so package managers would not find the user's mirrors. An install gets the parts of
 * the user's settings that say where packages come from. Agents later see that home, so credentials stay behind.
 */

interface Settings {
  /** Where it goes, under the install's home. */
  path: string;
  /** The user's files, the weakest first. */
  sources: (string | undefined)[];
  /** The part to keep of the files that exist. */
  extract(texts: string[]): string | Promise<string>;
}

/** `key = value` lines with these keys, each with its indented continuation. The last of a key wins. */
const linesWith =
  (keys: RegExp, heading = '') =>
  (texts: string[]): string => {
    const entries = [...texts.join('\n').matchAll(/^["']?([\w@:./-]+?)["']?(?:\s*=|:? ).*(?:\r?\n[ \t]+\S.*)*/gm)];
    const kept = new Map(entries.flatMap(([entry, key = '']) => (keys.test(key) ? [[key, entry] as const] : [])));
    return kept.size > 0 ? `${heading}${[...kept.values()].join('\n')}\n` : '';
  };

/** These keys of TOML files, without any value that is named like a credential. */
const tomlWith =
  (...keys: string[][]) =>
  async (texts: string[]): Promise<string> => {
    const { parse, stringify } = await import('smol-toml');
    const kept: Record<string, unknown> = {};
    for (const data of texts.map((text) => parse(text))) {
      for (const [top = '', inner] of keys) {
        const value = valueAt(data, top, ...(inner ? [inner] : []));
        if (value !== undefined) kept[top] = inner ? { ...mapAt(kept, top), [inner]: value } : value;
      }
    }
    const open = JSON.stringify(kept, (key, value) =>
      /^(?:token|secret-key|password|username|credential-provider)$/.test(key) ? undefined : value,
    );
    return open === '{}' ? '' : stringify(JSON.parse(open));
  };

/** Maven's mirrors, and the repositories of its profiles. */
async function mavenSettings([text = '']: string[]): Promise<string> {
  const { SaxesParser } = await import('saxes');
  const wanted =
    /^settings(?:\/(?:mirrors|activeProfiles)(?:\/.*)?|\/profiles(?:\/profile(?:\/(?:id|activation|repositories|pluginRepositories)(?:\/.*)?)?)?)?$/;
  const parser = new SaxesParser();
  const path: string[] = [];
  let xml = '';
  const add = (part: string) => {
    if (wanted.test(path.join('/'))) xml += part;
  };
  parser.on('opentag', ({ name }) => path.push(name) && add(`<${name}>`));
  for (const event of ['text', 'cdata'] as const)
    parser.on(event, (words) => add(words.trim().replace(/[<&]/g, (sign) => `&#${sign.charCodeAt(0)};`)));
  parser.on('closetag', ({ name }) => {
    add(`</${name}>`);
    path.pop();
  });
  parser.write(text).close();
  return xml.includes('<url>') ? xml : '';
}

function allSettings(env: NodeJS.ProcessEnv, home: string): Settings[] {
  const config = env.XDG_CONFIG_HOME || join(home, '.config');
  const cargo = env.CARGO_HOME || join(home, '.cargo');
  return [
    {
      path: '.npmrc',
      sources: [env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || join(home, '.npmrc')],
      extract: linesWith(/^(?:(?:@.+:)?registry|strict-ssl)$/),
    },
    { path: '.yarnrc', sources: [join(home, '.yarnrc')], extract: linesWith(/^(?:@.+:)?registry$/) },
    { path: '.yarnrc.yml', sources: [join(home, '.yarnrc.yml')], extract: linesWith(/^npmRegistryServer$/) },
    {
      path: '.config/.bunfig.toml',
      sources: [join(home, '.bunfig.toml'), join(config, '.bunfig.toml')],
      extract: tomlWith(['install', 'registry'], ['install', 'scopes']),
    },
    {
      path: '.config/pip/pip.conf',
      sources: [
        '/etc/xdg/pip/pip.conf',
        '/etc/pip.conf',
        join(home, '.pip/pip.conf'),
        join(config, 'pip/pip.conf'),
        env.PIP_CONFIG_FILE,
      ],
      extract: linesWith(/^(?:(?:extra[-_])?index[-_]url|trusted[-_]host)$/, '[global]\n'),
    },
    {
      path: '.config/uv/uv.toml',
      sources: ['/etc/uv/uv.toml', join(config, 'uv/uv.toml'), env.UV_CONFIG_FILE],
      extract: tomlWith(['index'], ['index-url'], ['extra-index-url'], ['native-tls'], ['allow-insecure-host']),
    },
    {
      path: '.cargo/config.toml',
      sources: [join(cargo, 'config'), join(cargo, 'config.toml')],
      extract: tomlWith(['source'], ['registries']),
    },
    {
      path: '.config/go/env',
      sources: [env.GOENV || join(config, 'go/env')],
      extract: linesWith(/^GO(?:(?:NO)?(?:PROXY|SUMDB)|PRIVATE|INSECURE|TOOLCHAIN)$/),
    },
    { path: '.m2/settings.xml', sources: [join(home, '.m2/settings.xml')], extract: mavenSettings },
  ];
}

/** Writes the user's registries and mirrors into an install's home. Maven and cargo need them again when offline. */
export async function writeRegistrySettings(home: string, env = process.env): Promise<void> {
  for (const { path, sources, extract } of allSettings(env, env.HOME || homedir())) {
    const files = sources.filter((file) => file !== undefined).filter((file) => existsSync(file));
    if (files.length === 0) continue;
    let text: string;
    try {
      text = await extract(files.map((file) => withoutBom(readFileSync(file, 'utf8'))));
    } catch (error) {
      throw unmet(
        `The registry settings in ${files.join(' or ')} cannot be read: ${messageOf(error).split('\n')[0]}`,
        'Correct that file.',
      );
    }
    if (text === '') continue;
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text.replace(/(?<=:\/\/)[^/\s]*@/g, ''));
  }
}
