import { expect, test } from 'vitest';
import { hasCli, runWithClis, scriptedCli, THOROUGHLY_TESTED } from '../support/clis.js';
import { works } from '../support/programs.js';
import { FIX } from '../support/study.js';
import { GATEWAY_HOST, tlsGateway } from '../support/tls-gateway.js';

/* A server on loopback is reached directly. A provider is reached as here: by name, over TLS, through the proxy. */

for (const name of THOROUGHLY_TESTED) {
  test.runIf(hasCli(name) && works('openssl', ['openssl', 'version']))(
    `${name} reaches an HTTPS host through the sandbox's proxy and the user's own`,
    async () => {
      const { server, seat } = await scriptedCli(name, [{ shell: FIX }, { text: 'Done.' }]);
      const { env, tunnels } = await tlsGateway(server.server);
      const remote = { ...seat, baseUrl: seat.baseUrl.replace(server.url, `https://${GATEWAY_HOST}`) };
      const run = await runWithClis({ arms: { remote }, limits: { attempts: 1 } }, { env });

      expect(run.trial()).toMatchObject({ outcome: 'passed', flags: [], usage: server.billed() });
      expect(new Set(tunnels)).toEqual(new Set([`${GATEWAY_HOST}:443`]));
    },
  );
}
