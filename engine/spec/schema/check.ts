import { type Static, Type } from '@sinclair/typebox';
import { Closed, OneOf } from '../../base/shape.js';
import { Either, Env, Mounts, Name, Named, NetworkSchema, Text, Timeout } from './values.js';

const { Optional } = Type;

export const ServiceSchema = Closed({
  run: Text('Starts the service, and keeps running.'),
  env: Optional(Env('Variables of the service.')),
  ready: Optional(
    Closed(
      {
        http: Optional(Type.String({ format: 'url', description: 'Ready once this address answers.' })),
        run: Optional(Text('Ready once this command exits 0.')),
        timeout: Optional(Timeout('How long to wait for it. Default: 60s.')),
      },
      { description: 'How to tell that the service is up: "http" or "run".' },
    ),
  ),
  harvest: Optional(Text('Runs before teardown, while the service is still up.')),
});

export const CheckSchema = Closed({
  run: Text('The command. The hidden tests are its "$@".'),
  format: Optional(
    OneOf(['tap', 'junit', 'ctrf', 'libtest', 'exit-code'], {
      description: 'Of the report, read from $TRIAL_REPORT if written, else stdout. Default: exit-code.',
    }),
  ),
  timeout: Optional(Timeout('Default: 10m.')),
  tree: Optional(
    OneOf(['source', 'full'], { description: 'The diff to apply. Default: source for acceptance, else full.' }),
  ),
  git: Optional(
    Type.Boolean({ description: 'Whether the tree has .git. Default: if there is a "prepare", or "run" says git.' }),
  ),
  setup: Optional(Text("Installs this check's own runner, once, into $TRIAL_TOOLS. No agent sees that folder.")),
  env: Optional(Env('Variables of this check.')),
  mounts: Optional(Mounts('Read-only paths that this check sees and agents do not.')),
  network: Optional(NetworkSchema('none (default), host, or a list of hosts.')),
  services: Optional(
    Either(Named(ServiceSchema), Type.Array(Name()), {
      description: "Services to start for this check: definitions, or names of the study's services.",
    }),
  ),
});

export type AuthoredService = Static<typeof ServiceSchema>;
export type AuthoredCheck = Static<typeof CheckSchema>;
