unit_sources = files(
  'base.c',
)
