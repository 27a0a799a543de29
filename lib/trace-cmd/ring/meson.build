core_sources += files(
  'encode.c',
  'page.c',
)
