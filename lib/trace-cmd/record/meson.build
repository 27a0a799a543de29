core_sources += files(
  'cpu-files.c',
  'flight.c',
  'live.c',
  'profile-plan.c',
  'recent.c',
  'recorder.c',
  'remote.c',
  'series.c',
  'workload.c',
)
