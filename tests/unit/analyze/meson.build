unit_sources = files(
  'percentile.c',
  'spans.c',
  'table.c',
)
