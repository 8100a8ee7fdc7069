// tools/lint puts the packages of web-lint.npm on NODE_PATH.
const { recommended } = require('@eslint/js').configs;

const MARKUP_SINKS = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'write', 'srcdoc'];

module.exports = [
  {
    files: ['app/*.js'],
    rules: {
      ...recommended.rules,
      'no-undef': 'off', // tsc knows the globals
      eqeqeq: ['error', 'smart'],
      'max-lines-per-function': ['error', 70],
      'no-eval': 'error',
      'no-new-func': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': [
        'error',
        ...MARKUP_SINKS.map((property) => ({ property, message: 'Text stays text: use dom.js.' })),
      ],
    },
  },
];
