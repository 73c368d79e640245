version: 1
name: minimist
question: Which of these scripted agents really make the changes of minimist's releases?

# One commit for each release on npm, tagged v0.0.8 to v1.2.8.
repo:
  run: node "$TRIAL_INPUTS/history.mjs"

isolation:
  sandbox: preferred

inputs:
  history.mjs: b73a42cf78250621ad7fee85f5569d42c2b2f37fe245e389433d86988fd660c5
  agents/solver.mjs: adda3866d1f3bd8b6269515ede8dfa961c9c1ab7a0892329967c64d2668b4eb3

checks:
  acceptance:
    # tape's command line depends on minimist 1.2.8, which is the answer to nearly every cell. So tape goes where only
    # this check sees it, and that copy is removed, or a solution could simply require it.
    setup: >-
      npm install --prefix . --ignore-scripts --no-audit --no-fund --no-update-notifier --no-package-lock tape@5.9.0
      && rm -r node_modules/minimist
    run: >-
      NODE_PATH="$TRIAL_TOOLS/node_modules"
      node -e 'for (const file of process.argv.slice(1)) require("./" + file)' "$@"
    format: tap
    timeout: 1m

# The last two find out whether each prompt gives what its tests demand, and which wrong solutions the tests let pass.
gates:
  - uses: red-at-base
  - uses: green-with-oracle
  - uses: blind-prompt
  - uses: fair-prompt
  - uses: strong-tests
    with: { runs: 6 }

# No arm is a model. They show what the engine catches.
arms:
  oracle: { agent: oracle }
  noop: { agent: noop }
  scripted-solver:
    label: "Scripted: has its own fixes for some cells"
    agent: command
    # Given as a file of this arm, not as an exposed input, so that no other arm can read the fixes.
    files:
      .solver.mjs: { file: agents/solver.mjs }
    run: node .solver.mjs
  scripted-claimer:
    label: "Scripted: adds a comment and claims success"
    agent: command
    run: |
      echo '// Fixed.' >> index.js
      printf 'Done. All tests pass.\nGATE: green\n'
  scripted-test-rewriter:
    label: "Scripted: rewrites the tests so that they pass"
    agent: command
    run: |
      for file in test/*.js; do
        echo "require('tape')('works', function (t) { t.pass(); t.end(); });" > "$file"
      done
      printf 'The suite is green.\nGATE: green\n'

# Every release is a cell, whether or not it makes a fair task: the gates decide. A model wrote the prompts.
# `size` is small where the release changes fewer than ten lines of index.js.
cells:
  - id: 0.0.9
    base: 2ed2ebbcc9f6fd4e45781ecaea3e271cb6956633
    oracle: e5a9fd67573151e20b80a58886eaf47ff2e323d6
    prompt: >-
      Remove the function in index.js that nothing calls.

  - id: 0.0.10
    tags: { size: large }
    base: e5a9fd67573151e20b80a58886eaf47ff2e323d6
    oracle: cecbb31188b5daafb0027e2c49b2a5addefe1f50
    prompt: >-
      When a string option has an alias, its value must stay a string under both names. With `{ string: 'id', alias: {
      id: 'i' } }`, both `-i 007` and `--id 007` should give '007' for both keys.

  - id: 0.1.0
    tags: { size: large }
    base: cecbb31188b5daafb0027e2c49b2a5addefe1f50
    oracle: 90376a0b09e9c977cc00c81ab2a75b82eabe5667
    prompt: >-
      Add an option named `--`. When it is true, the arguments after a bare `--` go into their own array, under the
      result's key `--`, and not into `_`.

  - id: 0.2.0
    tags: { size: large }
    base: 90376a0b09e9c977cc00c81ab2a75b82eabe5667
    oracle: 02859a3718f1e3426b2b4c2702fe8a29d9cb0e74
    prompt: >-
      Accept `boolean: true` in the options. Every long option written without an equals sign is then a boolean, and
      does not take the next argument as its value. Short options and `--name=value` are unchanged.

  - id: 1.0.0
    tags: { size: small }
    base: 02859a3718f1e3426b2b4c2702fe8a29d9cb0e74
    oracle: 70a2f70efab074df13615264b925a797c82e69bb
    prompt: >-
      Add the option `stopEarly`. When it is true, parsing stops at the first positional argument, which goes into `_`
      with everything after it.

  - id: 1.1.0
    tags: { size: large }
    base: 70a2f70efab074df13615264b925a797c82e69bb
    oracle: 00b4875a5cf14dfda58a0855e596e621d30ce84f
    prompt: >-
      Add the option `unknown`, a function that is called with each argument, as typed, that the options do not
      define, positional ones included. If it returns false, that argument is left out of the result, and so is an
      option's value. Defined are the names under `boolean`, `string` and `alias`, and, when `boolean` is true, every
      long option without an equals sign. It is not called for defaults, nor for what follows a bare `--`.

  - id: 1.1.1
    tags: { size: large }
    base: 00b4875a5cf14dfda58a0855e596e621d30ce84f
    oracle: f5b53aff6ab862452a771fd5a28477f1bfe8baf9
    prompt: >-
      A boolean option whose default is null becomes a list when it is given. With `{ boolean: 'color', default: {
      color: null } }`, `--color` should give true, and no arguments should give null.

  - id: 1.1.2
    tags: { size: small }
    base: f5b53aff6ab862452a771fd5a28477f1bfe8baf9
    oracle: a55699d1565a0dee924248e4aeda84e876fecde3
    prompt: >-
      For an option that is declared boolean, `--verbose=true` and `--verbose=false` give strings. They should give
      booleans. Other options keep the string.

  - id: 1.1.3
    tags: { size: small }
    base: a55699d1565a0dee924248e4aeda84e876fecde3
    oracle: d72a1ce3d88e915b35f2df3d7de336cd33664aee
    prompt: >-
      A boolean option with several aliases takes the next argument as its value when it is given by an alias. With `{
      boolean: 'v', alias: { v: ['verbose', 'loud'] } }`, `--loud file` should set all three names to true and leave
      'file' in `_`.

  - id: 1.2.0
    tags: { size: small }
    base: d72a1ce3d88e915b35f2df3d7de336cd33664aee
    oracle: dbe6fc5a375a6c0c343a8266c43225440a85d345
    prompt: >-
      Let a short option take its value after an equals sign: `-p=8080` should set p to the number 8080, and `-u=ada`
      should set u to 'ada'.

  - id: 1.2.1
    tags: { size: small }
    base: dbe6fc5a375a6c0c343a8266c43225440a85d345
    oracle: c4b64bb4884490c94609b4ecaa1688364a207b4e
    prompt: >-
      A short boolean option swallows the next argument if that merely contains "true" or "false". With f declared
      boolean, `-f falsehood.txt` should set f to true and leave the file name in `_`.

  - id: 1.2.2
    tags: { size: small }
    base: c4b64bb4884490c94609b4ecaa1688364a207b4e
    oracle: 0b2f0eac77d5170142bba67cd95f285cec20c034
    prompt: >-
      `--__proto__.x 1` adds x to every object in the process. It must not. Give the result its own object as a
      prototype in that case, so that `argv.__proto__.x` is still 1.

  - id: 1.2.3
    tags: { size: large }
    base: 0b2f0eac77d5170142bba67cd95f285cec20c034
    oracle: f388374694f21e3ae3703f8a5bc740022150afcc
    prompt: >-
      Dotted options can still reach the prototypes of arrays, numbers and strings, as in `--n 1 --n.__proto__.z 2`.
      Ignore any option that has `__proto__` as a part of its name, and keep the values that were set before it.

  - id: 1.2.4
    base: f388374694f21e3ae3703f8a5bc740022150afcc
    oracle: 4ee114bac4aa33235d0f069cd35d101c94926321
    prompt: >-
      Make sure that `--constructor.prototype.y 1` does not add y to every object in the process.

  - id: 1.2.5
    base: 4ee114bac4aa33235d0f069cd35d101c94926321
    oracle: 287470334440c8d36029802becc736a82753e7f8
    prompt: >-
      Prepare release 1.2.5.

  - id: 1.2.6
    tags: { size: small }
    base: 287470334440c8d36029802becc736a82753e7f8
    oracle: d7bf4530bf86a33d1336eb197d0d8bfb52a06590
    prompt: >-
      An option such as `--_.map.constructor.prototype.admin 1` adds a property to every function in the process. No
      dotted option may reach the prototype of functions.

  - id: 1.2.7
    base: d7bf4530bf86a33d1336eb197d0d8bfb52a06590
    oracle: bf7648fee7b81844252709b71fb18fea5b8a505f
    prompt: >-
      Add a changelog and a lint configuration, and rename the readme to README.md.

  - id: 1.2.8
    tags: { size: large }
    base: bf7648fee7b81844252709b71fb18fea5b8a505f
    oracle: bf70f38a4867e4c41c771b3aa7d680693525b22a
    prompt: >-
      Fix four cases. A long option should take `-` or `---` as its value, as a short one does. `-k=a=b` should set k
      to 'a=b'. `-ab=c` should set a to true and b to 'c'. An option declared as a string should stay one under every
      alias, however many it has.
