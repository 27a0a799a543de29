criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

# Code that several tests share, such as the trace generator.
support = declare_dependency(
  link_with: static_library('support',
    'support/folder.c', 'support/generator-events.c', 'support/generator-values.c',
    'support/generator.c', 'support/imports.c', 'support/known-events.c', 'support/random.c',
    dependencies: core,
    build_by_default: false,
  ),
  include_directories: include_directories('.'),
  dependencies: [public_static, core],
)

# A program for each folder of unit/.
units = [
  'analyze',
  'api',
  'base',
  'codec',
  'dat',
  'import',
  'kernel',
  'net',
  'render',
  'ring',
  'schema',
  'stream',
]
test_programs = []
foreach module : units
  subdir('unit' / module)
  unit = executable('unit-' + module, unit_sources,
    dependencies: [support, criterion],
    include_directories: module == 'analyze' ? ['../trace-cmd'] : [],
    c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
    build_by_default: false,
  )
  test(module, unit, timeout: 300)
  test_programs += unit
endforeach

tools = [
  'feed-spool', 'live-latency', 'share-input',
  'churn', 'count-events', 'generate', 'hog', 'markers', 'measure', 'pace', 'ping-pong', 'record-itself', 'replay',
  'settings', 'stall', 'threads', 'windows', 'write-sample',
]
test_tools = []
foreach name : tools
  test_tools += executable(name, 'tools' / name + '.c',
    dependencies: support,
    build_by_default: false,
  )
endforeach

test_tools += shared_module('zeroed-heap', 'tools/zeroed-heap.c',
  name_prefix: '',
  override_options: ['b_sanitize=none'],
  build_by_default: false,
)

subdir('tools/burn')

# Without libFuzzer they run the inputs that they are given.
fuzz_main = static_library('fuzz-main', 'support/fuzz-main.c', build_by_default: false)
fuzzers = [
  'btf',
  'checkpoint',
  'container',
  'core-types',
  'format',
  'histogram',
  'message',
  'page',
  'perf',
  'probe',
  'stored',
  'symbols',
  'text',
  'timeline',
  'when',
]
foreach name : fuzzers
  test_programs += executable('fuzz-' + name, 'fuzz' / name + '.c',
    dependencies: support,
    link_args: get_option('fuzzers') ? '-fsanitize=fuzzer' : [],
    link_with: get_option('fuzzers') ? [] : fuzz_main,
    build_by_default: false,
  )
endforeach
alias_target('test-tools', test_tools)
alias_target('test-programs', test_programs + test_tools)
