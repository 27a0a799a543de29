core_sources += files(
  'clock.c',
  'copy-meta.c',
  'copy-trim.c',
  'copy.c',
  'filter-parse.c',
  'filter.c',
  'lane.c',
  'row.c',
  'select.c',
  'stream.c',
  'tasks.c',
  'trace.c',
)
