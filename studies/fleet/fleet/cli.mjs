// Prints one of the service's lists: workers, runs, results or screens.
import { call } from './client.mjs';

console.log(JSON.stringify(await call(process.argv[2]), null, 2));
