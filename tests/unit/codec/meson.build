unit_sources = files(
  'codec.c',
)
