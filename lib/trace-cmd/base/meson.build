core_sources += files(
  'buf.c',
  'cursor.c',
  'digits.c',
  'error.c',
  'escape.c',
  'io.c',
  'map.c',
  'pool.c',
  'suggest.c',
  'units.c',
  'util.c',
)
