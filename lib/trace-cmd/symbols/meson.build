if elfutils[0].found() and elfutils[1].found()
  core_sources += files('binary.c', 'binary-debug.c', 'binary-symbols.c')
  core_sources += files('code-sites.c', 'function-sites.c', 'line-sites.c', 'location.c')
  core_sources += files('program.c', 'source-functions.c', 'usdt.c', 'variables.c')
else
  core_sources += files('sites-absent.c')
  core_sources += files('binary-absent.c')
endif
core_sources += files(
  'build-id.c',
  'collector.c',
  'demangle.c',
  'find-program.c',
  'frame.c',
  'operand.c',
  'perf-map.c',
  'ranges.c',
  'rooted.c',
  'running.c',
  'sample.c',
  'sites.c',
  'spaces.c',
  'stack.c',
  'tables.c',
  'usdt-argument.c',
  'user.c',
)
