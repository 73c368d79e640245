import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeRegistrySettings } from '../../engine/sandbox/registries.js';
import { tempDir } from '../support/files.js';

const MIRROR = 'https://mirror.example.invalid';
const USER = {
  '.npmrc': `\ufeffregistry=${MIRROR}/npm/\r\n@acme:registry = ${MIRROR}/acme/\r\n//mirror.example.invalid/:_authToken=SECRET\r\n`,
  '.config/pip/pip.conf': `[global]\nindex-url = https://me:SECRET@mirror.example.invalid/simple\nextra-index-url =\n  ${MIRROR}/a\n  ${MIRROR}/b\nuser = true\n`,
  '.config/uv/uv.toml': `cache-dir = "/SECRET"\n[[index]]\nurl = "${MIRROR}/uv"\ndefault = true\n`,
  '.bunfig.toml': `[install]\nregistry = { url = "${MIRROR}/bun", token = "SECRET" }\n`,
  '.cargo/config.toml': `[source.crates-io]\nreplace-with = "m"\n[registries.m]\nindex = "sparse+${MIRROR}/crates/"\ntoken = "SECRET"\n[env]\nA = "SECRET"\n`,
  '.config/go/env': `GOPROXY=${MIRROR}/go,direct\nGOAUTH=SECRET\n`,
  '.m2/settings.xml': `<?xml version="1.0"?><settings><servers><server><password>SECRET</password></server></servers>
    <mirrors><!-- SECRET --><mirror><id>m</id><url>${MIRROR}/maven?a&amp;b</url><mirrorOf>*</mirrorOf></mirror></mirrors>
    <profiles><profile><id>p</id><properties><gpg.passphrase>SECRET</gpg.passphrase></properties></profile></profiles></settings>`,
};

test("an install's home gets the user's mirrors, and none of their credentials", async () => {
  const home = tempDir();
  await writeRegistrySettings(home, { HOME: tempDir(USER) });
  const all = execFileSync('find', [home, '-type', 'f', '-exec', 'cat', '{}', '+']).toString();
  for (const end of ['simple', 'a\n', 'b\n', 'uv', 'bun', 'crates', 'go,direct', 'maven?a&#38;b</url><mirrorOf>*'])
    expect(all).toContain(`${MIRROR}/${end}`);
  expect(all).not.toMatch(/SECRET|user = true/);
  const asked = execFileSync('npm', ['config', 'get', '@acme:registry'], {
    cwd: home,
    env: { HOME: home, PATH: process.env.PATH },
  });
  expect(asked.toString()).toBe(`${MIRROR}/acme/\n`);
});

test('a broken settings file is named', async () => {
  const user = tempDir({ '.cargo/config.toml': '[source' });
  await expect(writeRegistrySettings(tempDir(), { HOME: user })).rejects.toThrow(join(user, '.cargo/config.toml'));
});
