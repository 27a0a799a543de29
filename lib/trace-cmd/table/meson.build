core_sources += files(
  'gathering.c',
  'table.c',
)
