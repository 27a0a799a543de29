unit_sources = files(
  'merge.c',
  'rows.c',
)
