unit_sources = files(
  'base.c',
  'plain.c',
  'relay.c',
  'shared-library.c',
  'tournament.c',
)
