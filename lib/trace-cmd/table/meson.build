core_sources += files(
  'print.c',
)
