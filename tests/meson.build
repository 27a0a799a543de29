criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

# Code that several tests share, such as the trace generator.
support = declare_dependency(
  link_with: static_library('support',
    run_command(list_sources, 'support', check: true).stdout().split(),
    dependencies: core,
    build_by_default: false,
  ),
  include_directories: include_directories('.'),
  dependencies: [public_static, core],
)

test_programs = []
foreach module : ['base', 'codec', 'ring', 'schema', 'dat', 'stream', 'render', 'analyze',
                  'export', 'import', 'kernel', 'capture', 'net', 'api']
  sources = run_command(list_sources, 'unit' / module, check: true).stdout().split()
  if sources.length() > 0
    unit = executable('unit-' + module, sources,
      dependencies: [support, criterion],
      c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
      build_by_default: false,
    )
    test(module, unit, timeout: 300)
    test_programs += unit
  endif
endforeach

# One program a file.
foreach source : run_command(list_sources, 'tools', check: true).stdout().split()
  test_programs += executable(fs.stem(source), source, dependencies: support, build_by_default: false)
endforeach
alias_target('test-programs', test_programs)

if get_option('fuzzers')
  foreach source : run_command(list_sources, 'fuzz', check: true).stdout().split()
    executable('fuzz-' + fs.stem(source), source, dependencies: support, link_args: '-fsanitize=fuzzer')
  endforeach
endif
