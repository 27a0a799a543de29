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
  'demangle.c',
  'find-program.c',
  'frame.c',
  'operand.c',
  'rooted.c',
  'sample.c',
  'sites.c',
  'stack.c',
  'usdt-argument.c',
)
