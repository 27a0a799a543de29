unit_sources = files(
  'cancel.c',
  'common.c',
  'records.c',
  'rows.c',
  'writing.c',
)
