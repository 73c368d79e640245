import { appendFileSync } from 'node:fs';

export const PORT = 4410;

/** Tells fairtrial of a model call or a tool call. The scripts call no model, so their token counts are made up. */
export const report = (event) => appendFileSync(process.env.TRIAL_EVENTS, `${JSON.stringify(event)}\n`);

/** A GET from the fleet's service, or a POST if there is a body. */
export async function call(path, body) {
  const response = await fetch(`http://127.0.0.1:${PORT}/${path}`, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${process.env.TRIAL_TOKEN}` },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`/${path}: ${response.status} ${await response.text()}`);
  return response.json();
}
