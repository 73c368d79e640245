/* What steps use. They import it only when they run, since the parser takes time to load. */

export { codeFilesOf, parseChange } from './change.js';
export { filesWithout, testsWithout } from './demands/detail.js';
export { detailsOf, findDemands } from './demands/search.js';
export { isCoreFile, isSourceFile } from './lines.js';
export { mutantsOf } from './mutants.js';
export { LANGUAGE_NAMES } from './parser.js';
export { distinctiveLines, quoteFinder } from './quotes.js';
