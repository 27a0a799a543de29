unit_sources = files(
  'symbol-order.c',
  'schema.c',
)
