core_sources += files(
  'cpu-files.c',
  'flight.c',
  'live.c',
  'profile-plan.c',
  'recent.c',
  'recorder.c',
  'remote.c',
  'rotation.c',
  'series.c',
  'when.c',
  'workload.c',
)
