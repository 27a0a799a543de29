core_sources += files(
  'gathered.c',
  'table.c',
)
