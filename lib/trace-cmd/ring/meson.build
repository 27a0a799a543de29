core_sources += files(
  'encode.c',
  'id-set.c',
  'page.c',
)
