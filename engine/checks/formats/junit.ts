import { SaxesParser } from 'saxes';
import { anyOf } from '../../base/text.js';
import type { TestStatus } from '../types.js';
import { namesScript, type Parsed, type ParsedTest, unreadable } from './parsed.js';

type Attributes = Record<string, string | undefined>;

const OUTCOMES = new Map<string, TestStatus>([
  ['skipped', 'skipped'],
  ['failure', 'failed'],
  ['error', 'errored'],
]);
const PRECEDENCE: TestStatus[] = ['passed', 'skipped', 'failed', 'errored'];
const LOAD_FAILURE = /^(?:collection (?:failure|skipped)|Test suite failed to run)/;
/** What runners call the case for a file, a class or a hook that failed and so kept its tests from running. */
const OUTSIDE_TESTS = anyOf(
  '',
  /^"(?:before all|before each|after each)" hook|^Uncaught error outside test suite/, // mocha
  /^\((?:unhandled error|unnamed)\)$/, // bun
  /^setUp(?:Class|Module)\b|^unittest\.loader\./, // unittest
  /^(?:initializationError|executionError|classMethod|failed to execute tests)$/, // Surefire and Gradle
);

/** Counts `testcase` elements. The totals in headers are often wrong, and are never read. */
export function parse(text: string): Parsed {
  const xml = reportWithin(text);
  if (xml === null) return unreadable('there is no <testsuite> element');
  const tests: ParsedTest[] = [];
  const suites: string[] = [];
  const open: string[] = [];
  let current: ParsedTest | null = null;
  let wantsText: ParsedTest | null = null;
  let outsideTests = false;

  // As a fragment, several reports in a row are one input.
  const parser = new SaxesParser({ fragment: true, xmlns: false });
  parser.on('opentag', ({ name: tag, attributes }) => {
    const parent = open.at(-1);
    const status = OUTCOMES.get(tag);
    open.push(tag);
    // unittest-xml-reporting ends each suite's name with the time of the run.
    if (tag === 'testsuite') suites.push((attributes.name ?? '').replace(/-\d{14}$/, ''));
    else if (tag === 'testcase') {
      current = testOf(suites, attributes);
      outsideTests = isOutsideTests(attributes);
      tests.push(current);
    } else if (status && parent === 'testcase' && current) {
      if (PRECEDENCE.indexOf(status) <= PRECEDENCE.indexOf(current.status)) return;
      current.status = status;
      current.message = attributes.message;
      current.fileEntry ||= LOAD_FAILURE.test(attributes.message ?? '') || (outsideTests && status !== 'skipped');
      wantsText = current;
    } else if (status && status !== 'skipped' && parent === 'testsuite') {
      wantsText = {
        path: [...suites],
        name: suites.at(-1) ?? '',
        status,
        message: attributes.message,
        fileEntry: true,
      };
      tests.push(wantsText);
    }
  });
  const onText = (body: string) => {
    if (!wantsText || !body.trim()) return;
    wantsText.message = withBody(wantsText, body.trim());
    wantsText.trace = (wantsText.trace ?? '') + body;
  };
  parser.on('text', onText);
  parser.on('cdata', onText);
  parser.on('closetag', ({ name: tag }) => {
    open.pop();
    wantsText = null;
    if (tag === 'testsuite') suites.pop();
  });
  try {
    parser.write(xml).close();
  } catch (error) {
    return unreadable(`the XML is not well-formed (${(error as Error).message})`);
  }
  return { tests, complete: true, stopped: isVitestBail(xml) ? VITEST_BAIL : undefined };
}

/** Surefire gives a class that could not be set up no name, or the name of the class. */
const isOutsideTests = ({ name = '', classname = '' }: Attributes): boolean =>
  OUTSIDE_TESTS.test(name) ||
  OUTSIDE_TESTS.test(classname) ||
  (/^[\w$]+(?:\.[\w$]+)*$/.test(classname) && (name === '' || (name === classname && name.includes('.'))));

const VITEST_BAIL = 'vitest lists tests that it never started. Give it --bail=0.';

/** After a bail, vitest lists the rest of a file as passed in no time at all, and later files as empty. */
function isVitestBail(xml: string): boolean {
  const failure = xml.indexOf('<failure');
  if (failure < 0 || !xml.startsWith('<testsuites name="vitest tests"')) return false;
  const hasFineClock = /<testcase [^<>]* time="\d+\.\d{4}/.test(xml);
  return (
    /<testsuite [^<>]* tests="0"/.test(xml) || (hasFineClock && / time="0">\s*<\/testcase>/.test(xml.slice(failure)))
  );
}

/** An entry for a file only says that it failed; the cause is at the end of its body. */
function withBody({ message, fileEntry }: ParsedTest, body: string): string {
  if (!message) return body;
  return fileEntry && LOAD_FAILURE.test(message) ? `${message}: ${body.split('\n').at(-1)}` : message;
}

function testOf(suites: string[], { name = '', classname = '', status = '' }: Attributes): ParsedTest {
  // pytest calls every suite "pytest" and node:test every class "test"; others repeat the suite or the name.
  const path = suites.filter((suite) => suite !== 'pytest');
  if (![path.at(-1), name, 'test'].includes(classname)) path.push(classname);
  const wholeFile = namesScript(name) && (classname === name || (classname === 'test' && suites.length === 0));
  return {
    path: [...path, name],
    name,
    status: ['disabled', 'notrun', 'skipped'].includes(status) ? 'skipped' : 'passed',
    fileEntry: wholeFile || LOAD_FAILURE.test(name) || LOAD_FAILURE.test(classname),
  };
}

/** Drops what a package manager prints around the report, and the control characters that XML forbids. */
function reportWithin(text: string): string | null {
  const start = text.search(/<testsuites?[\s/>]/);
  if (start < 0) return null;
  const last = [...text.matchAll(/<\/testsuites?\s*>|<testsuites?(?:\s[^<>]*)?\/>/g)].at(-1);
  const end = last ? last.index + last[0].length : text.length;
  const cutShort = text.includes('<test', end);
  return (
    text
      .slice(start, cutShort ? text.length : end)
      // Node opens its report before the tests run, so what they print comes next.
      .replace(/^(<testsuites>)[\s\S]*?(?=<test(?:suite|case)\s|$)/, (all, opening) =>
        /<\/testsuites>/.test(all) ? all : opening,
      )
      .replace(/<!DOCTYPE\s[^<>]*>/g, '')
      .replace(/<\?xml\s[^<>]*\?>/g, '')
      .replace(/&#(x[\da-f]+|\d+);/gi, (reference, code) => {
        const point = Number(`0${code}`);
        return point < 32 && ![9, 10, 13].includes(point) ? String.fromCharCode(point) : reference;
      })
      // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is being removed
      .replace(/\x1b\[[\d;]*m|[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, '')
  );
}
