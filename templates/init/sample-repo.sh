# Builds the sample repository: `slug` is unfinished at the tag "before", and done, with a test, at "after".
set -e
commit() { git add -A && git -c user.name=sample -c user.email=sample@example.invalid commit -qm "$1" && git tag "$2"; }
export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
git init -q
mkdir test

echo 'export const slug = (title) => title.toLowerCase();' > slug.mjs
cat > test/case.test.mjs <<'END'
import assert from 'node:assert';
import test from 'node:test';
import { slug } from '../slug.mjs';

test('a slug is in lower case', () => assert.equal(slug('Hello'), 'hello'));
END
commit 'Add slug' before

echo "export const slug = (title) => title.toLowerCase().split(/\s+/).join('-');" > slug.mjs
cat > test/words.test.mjs <<'END'
import assert from 'node:assert';
import test from 'node:test';
import { slug } from '../slug.mjs';

test('a hyphen joins the words', () => assert.equal(slug('Hello  world'), 'hello-world'));
END
commit 'Join the words of a slug' after
