core_sources += files(
  'gathering.c',
  'stored.c',
  'table.c',
)
