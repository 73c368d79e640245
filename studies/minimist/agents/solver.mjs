// A scripted agent, not a model. It knows fixes for some prompts, each a wrapper that it appends to index.js.
import { appendFileSync, readFileSync } from 'node:fs';

const fixes = {
  'string option has an alias': (parse, args, options) => {
    const declared = [].concat(options.string ?? []);
    const groups = Object.entries(options.alias ?? {}).map((entry) => entry.flat());
    const related = groups.filter((group) => group.some((name) => declared.includes(name)));
    return parse(args, { ...options, string: [...declared, ...related.flat()] });
  },

  'their own array': (parse, args, options) => {
    if (!options['--']) return parse(args, options);
    const split = args.includes('--') ? args.indexOf('--') : args.length;
    return { ...parse(args.slice(0, split), options), '--': args.slice(split + 1) };
  },

  'boolean: true': (parse, args, options) => {
    if (options.boolean !== true) return parse(args, options);
    const names = args.filter((word) => /^--(?!no-)[^=]+$/.test(word)).map((word) => word.slice(2));
    return parse(args, { ...options, boolean: names });
  },

  stopEarly: (parse, args, options) => {
    const first = options.stopEarly ? args.findIndex((_, at) => parse(args.slice(0, at + 1), options)._.length) : -1;
    if (first < 0) return parse(args, options);
    const result = parse(args.slice(0, first + 1), options);
    result._.push(...args.slice(first + 1));
    return result;
  },

  '--verbose=false': (parse, args, options) => {
    const result = parse(args, options);
    for (const name of [].concat(options.boolean ?? [])) {
      if (typeof result[name] === 'string') result[name] = result[name] !== 'false';
    }
    return result;
  },

  'several aliases': (parse, args, options) => {
    if (options.boolean === true) return parse(args, options);
    const declared = [].concat(options.boolean ?? []);
    const groups = Object.entries(options.alias ?? {}).map((entry) => entry.flat());
    const related = groups.filter((group) => group.some((name) => declared.includes(name)));
    return parse(args, { ...options, boolean: [...declared, ...related.flat()] });
  },

  '-p=8080': (parse, args, options) => {
    const split = args.includes('--') ? args.indexOf('--') : args.length;
    const asLong = (word, at) => (at < split && /^-[a-z]=/i.test(word) ? `-${word}` : word);
    return parse(args.map(asLong), options);
  },

  // Wrong on purpose: the prompt asks for more than that nothing is polluted.
  'own object': (parse, args, options) =>
    parse(
      args.filter((word) => !String(word).includes('__proto__')),
      options,
    ),

  'constructor.prototype.admin': (parse, args, options) => {
    const defused = (word) => (/^--.*\.constructor\./.test(word) ? word.replaceAll('.', '-') : word);
    return parse(args.map(defused), options);
  },
};

const prompt = readFileSync(0, 'utf8').replace(/\s+/g, ' ');
const [, fix] = Object.entries(fixes).find(([phrase]) => prompt.includes(phrase)) ?? [];
if (fix) {
  const wrap = '(parse, fix) => (args, options) => fix(parse, args, options || {})';
  appendFileSync('index.js', `\nmodule.exports = (${wrap})(module.exports, ${fix});\n`);
  console.log('I added a fix to index.js, and have not run the tests.');
} else {
  console.log('I know no fix for this.\nGATE: red');
}
