unit_sources = files(
  'arguments.c',
  'formatter.c',
  'printer.c',
)
