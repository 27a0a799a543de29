core_sources += files(
  'build.c',
  'details.c',
  'items.c',
  'lod.c',
  'segments.c',
  'tiles.c',
  'walk.c',
)
