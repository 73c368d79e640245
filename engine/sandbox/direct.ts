export { endLeftovers } from './host.js';
