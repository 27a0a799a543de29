core_sources += files(
  'cpu-reader.c',
  'names.c',
  'page-queue.c',
  'readers.c',
  'session.c',
  'side-files.c',
  'snapshots.c',
  'spool-sink.c',
  'why-empty.c',
  'workers.c',
)
