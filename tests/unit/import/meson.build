unit_sources = files(
  'bodies.c',
  'known.c',
  'lines.c',
  'sorter.c',
)
