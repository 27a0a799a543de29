unit_sources = files(
  'base.c',
  'shared-library.c',
)
