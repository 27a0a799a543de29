core_sources += files(
  'buf.c',
  'cursor.c',
  'digits.c',
  'error.c',
  'escape.c',
  'io.c',
  'map.c',
  'pool.c',
  'shared-library.c',
  'suggest.c',
  'units.c',
  'util.c',
)
