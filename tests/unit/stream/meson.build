unit_sources = files(
  'cancel.c',
  'merge.c',
  'rows.c',
)
