if elfutils[0].found() and elfutils[1].found()
  core_sources += files('binary.c', 'binary-debug.c', 'binary-symbols.c')
else
  core_sources += files('binary-absent.c')
endif
core_sources += files(
  'build-id.c',
  'demangle.c',
  'frame.c',
  'rooted.c',
  'sample.c',
  'stack.c',
)
