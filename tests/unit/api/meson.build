unit_sources = files(
  'common.c',
  'records.c',
  'rows.c',
  'writing.c',
)
