unit_sources = files(
  'base.c',
  'plain.c',
  'regexp.c',
  'relay.c',
  'shared-library.c',
  'tournament.c',
)
