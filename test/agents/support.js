import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

export const MARKER = 'planted-marker';

const SKILL = `---\nname: ${MARKER}\ndescription: ${MARKER}\n---\n`;
const inEach = (paths, content) => Object.fromEntries(paths.map((path) => [path, content]));

/** What each CLI would pick up from a home, or from a folder above its workspace. */
export const PLANTED = {
  ...inEach(['AGENTS.md', 'CLAUDE.md', 'CLAUDE.local.md', 'GEMINI.md', '.claude/rules/rule.md'], MARKER),
  ...inEach(['.codex/AGENTS.md', '.claude/CLAUDE.md', '.gemini/GEMINI.md', '.config/opencode/AGENTS.md'], MARKER),
  ...inEach(
    ['.agents', '.claude', '.codex', '.gemini'].map((folder) => `${folder}/skills/${MARKER}/SKILL.md`),
    SKILL,
  ),
  '.codex/config.toml': `developer_instructions = "${MARKER}"\n`,
};

export const filesHolding = (dir, text) =>
  readdirSync(dir, { recursive: true }).filter(
    (path) => statSync(join(dir, path)).isFile() && readFileSync(join(dir, path)).includes(text),
  );
