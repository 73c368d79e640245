import { createInterface } from 'node:readline';

/* The smallest MCP server on stdin and stdout. Its one tool, `lookup`, answers with $DOCS_ANSWER. */

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'docs', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'lookup', description: 'The tool of the arm.', inputSchema: { type: 'object', properties: {} } }],
  }),
  'tools/call': () => ({ content: [{ type: 'text', text: process.env.DOCS_ANSWER ?? 'No answer.' }] }),
};

export function answer({ id, method, params }) {
  if (id === undefined) return null;
  const result = RESULTS[method]?.(params);
  return { jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'No such method.' } }) };
}

if (process.argv[1]?.endsWith('mcp-server.mjs')) {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = answer(JSON.parse(line));
    if (reply) console.log(JSON.stringify(reply));
  }
}
