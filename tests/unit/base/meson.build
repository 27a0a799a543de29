unit_sources = files(
  'base.c',
  'relay.c',
  'shared-library.c',
)
