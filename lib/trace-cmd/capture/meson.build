core_sources += files(
  'crew.c',
  'lanes.c',
  'names.c',
  'page-queue.c',
  'readers.c',
  'session.c',
  'spool-sink.c',
)
