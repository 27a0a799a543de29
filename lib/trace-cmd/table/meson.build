core_sources += files(
  'print.c',
  'table.c',
)
