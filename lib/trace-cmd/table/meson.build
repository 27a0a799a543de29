core_sources += files(
  'table.c',
)
