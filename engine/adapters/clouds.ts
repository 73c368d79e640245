import { listOf } from '../base/text.js';
import type { Misfit, Settings } from './adapter.js';

/** A cloud that serves a vendor's models in the vendor's place. */
export interface Cloud {
  provider: keyof typeof CLOUDS;
  region?: string;
  project?: string;
  resource?: string;
}

type Place = 'region' | 'project' | 'resource';

interface CloudKind {
  /** What a study must say of where the model is. */
  needs: Place[];
  hosts(cloud: Cloud): string[];
  /** The variables that its SDKs read. None of them is a secret. */
  env(cloud: Cloud): Record<string, string | undefined>;
  /** The ways to sign in, each a set of the user's variables. The first whose variables are all set is used. */
  signIns: string[][];
}

export const VERTEX_KEY_FILE = 'GOOGLE_APPLICATION_CREDENTIALS';

function vertexHost(region = ''): string {
  if (region === 'global') return 'aiplatform.googleapis.com';
  return /^(us|eu)$/.test(region) ? `aiplatform.${region}.rep.googleapis.com` : `${region}-aiplatform.googleapis.com`;
}

const bedrock: CloudKind = {
  needs: ['region'],
  hosts: ({ region }) => [
    `bedrock-runtime.${region}.amazonaws.com`,
    `bedrock-mantle.${region}.api.aws`,
    `bedrock.${region}.amazonaws.com`,
  ],
  // A trial must not look for the machine's own role.
  env: ({ region }) => ({ AWS_REGION: region, AWS_EC2_METADATA_DISABLED: 'true' }),
  signIns: [
    ['AWS_BEARER_TOKEN_BEDROCK'],
    ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'],
    ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'],
  ],
};

const vertex: CloudKind = {
  needs: ['project', 'region'],
  // The others trade a service account's key for a token.
  hosts: ({ region }) => [vertexHost(region), 'oauth2.googleapis.com', 'www.googleapis.com'],
  env: ({ project, region }) => ({
    GOOGLE_CLOUD_PROJECT: project,
    GOOGLE_CLOUD_LOCATION: region,
    METADATA_SERVER_DETECTION: 'none',
  }),
  signIns: [[VERTEX_KEY_FILE]],
};

const azure: CloudKind = {
  needs: ['resource'],
  hosts: ({ resource }) => [`${resource}.openai.azure.com`, `${resource}.services.ai.azure.com`],
  env: ({ resource }) => ({ AZURE_RESOURCE_NAME: resource }),
  signIns: [['AZURE_API_KEY'], ['AZURE_OPENAI_API_KEY'], ['ANTHROPIC_FOUNDRY_API_KEY']],
};

export const CLOUDS = { bedrock, vertex, azure };

/** For validation. `usable` are the clouds that the agent can reach. */
export function cloudMisfits({ cloud, baseUrl, auth }: Settings, usable: Cloud['provider'][]): Misfit[] {
  if (cloud?.provider === undefined) return [];
  const misfit = (cause: string, remedy: string, key: keyof Settings = 'cloud') => [{ key, cause, remedy }];
  const { provider, ...places } = cloud;
  if (!usable.includes(provider)) return misfit(`cannot use ${provider}`, `It can use ${listOf(usable)}.`);
  if (baseUrl) return misfit('takes its address from "cloud"', 'Remove "baseUrl" or "cloud".', 'baseUrl');
  const { needs } = CLOUDS[provider];
  if (Object.keys(places).sort().join() !== needs.join()) {
    return misfit(
      `needs ${listOf(needs)} for ${provider}, and nothing else`,
      `Give "cloud" the keys ${listOf(['provider', ...needs])}.`,
    );
  }
  const wanted = provider === 'vertex' ? 'file' : 'env';
  return auth && !(wanted in auth)
    ? misfit(`signs in to ${provider} with "auth: { ${wanted} }"`, 'Use that, or remove "auth".', 'auth')
    : [];
}
