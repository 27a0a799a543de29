core_sources += files(
  'frame.c',
  'stack.c',
)
