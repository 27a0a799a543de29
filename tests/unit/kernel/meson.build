unit_sources = files(
  'generated.c',
  'names.c',
  'operands.c',
)
