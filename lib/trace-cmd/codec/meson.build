core_sources += files(
  'codec.c',
  'wrapper.c',
)
