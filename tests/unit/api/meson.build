unit_sources = files(
  'arrow.c',
  'cancel.c',
  'common.c',
  'records.c',
  'rows.c',
  'writing.c',
)
