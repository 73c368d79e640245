import { basename } from 'node:path';
import { digestJson } from '../base/digest.js';
import { isRecord } from '../base/json.js';
import type { Spec } from './types.js';

/** A spec, or a part of one, without the paths of this machine: repositories, sign-in files and mounts' folders. */
export function withoutPlaces(value: unknown): unknown {
  const text = JSON.stringify(value, (key, inner) => {
    if (key === 'mounts' && Array.isArray(inner)) return inner.map((path) => basename(String(path)));
    if (!isRecord(inner)) return inner;
    if (isRecord(inner.auth) && 'agent' in inner && 'file' in inner.auth) return { ...inner, auth: { file: '' } };
    // A cell. Its commits say what it is, wherever they are kept.
    return typeof inner.repo === 'string' && isRecord(inner.checks) ? { ...inner, repo: '' } : inner;
  });
  return JSON.parse(text);
}

/** Of the spec's meaning: the same wherever the study and its repository lie. */
export const specDigest = (spec: Spec): string => digestJson(withoutPlaces(spec));
