import type { HttpReply, HttpRequest } from './launcher.js';

/* The engine and the relay exchange these as JSON lines, over the relay's stdin and stdout. */

/** Where a sandbox shows the session's control folder, read-only. */
export const CONTROL = '/trial/engine/control';
export const PROXY_SOCKET = 'proxy.sock';
export const PROXY_PORT = 23128;

export type RelayRequest =
  /** Listen for the proxy's clients, and on each loopback port that leads to the same port of the host. */
  | { op: 'start'; proxy: boolean; forward: { host: string; port: number }[] }
  | { op: 'launch'; argv: string[]; env: Record<string, string>; stdin: string | null; stdout: string; stderr: string }
  | { op: 'kill'; target: number }
  | { op: 'get'; request: HttpRequest };

export interface RelayReply {
  id: number;
  exitCode?: number;
  http?: HttpReply;
  error?: string;
}
