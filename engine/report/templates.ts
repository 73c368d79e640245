import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { packageFile } from '../base/package.js';

/** The templates that ship in one folder, by name. */
export const templatesIn = (folder: string): Map<string, string> =>
  new Map(
    readdirSync(packageFile('templates', folder))
      .filter((file) => file.endsWith('.hbs'))
      .map((file) => [basename(file, '.hbs'), readFileSync(packageFile('templates', folder, file), 'utf8')]),
  );
