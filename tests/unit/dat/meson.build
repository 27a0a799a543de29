unit_sources = files(
  'round-trip.c',
  'spool.c',
  'writer.c',
)
