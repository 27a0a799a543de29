import js from '@eslint/js';

// Text from a trace stays text.
const parsers = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'srcdoc'];

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc knows the browser's names
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-new-func': 'error',
      'no-restricted-properties': ['error', ...parsers.map((property) => ({ property }))],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'max-len': ['error', { code: 100, comments: 104 }],
      'max-lines': ['error', 600],
      'max-lines-per-function': ['error', 60],
      quotes: ['error', 'single', { avoidEscape: true }],
      semi: 'error',
    },
  },
];
