program_sources = files(
  'agent.c', 'attach.c', 'check-events.c', 'complete.c', 'extract.c', 'hist.c', 'import.c',
  'list.c', 'listen.c', 'main.c', 'options.c', 'profile.c', 'record.c', 'reset.c', 'restore.c',
  'setup-guest.c', 'show.c', 'snapshot.c', 'sqlhist.c', 'stack.c', 'start.c', 'stat.c', 'stop.c',
  'stream.c', 'version.c',

  'analyze/analysis.c', 'analyze/flamegraph.c', 'analyze/format-option.c', 'analyze/latency.c',
  'analyze/query.c', 'analyze/summary.c', 'cli/filter-options.c', 'cli/help.c', 'cli/library.c',
  'cli/output.c', 'cli/parse.c', 'cli/shared-options.c', 'dump/dump.c', 'dump/options.c',
  'files/convert.c', 'files/export.c', 'files/split.c', 'record/args.c', 'record/cat.c',
  'record/cpu-files.c', 'record/daemon.c', 'record/instances.c', 'record/live.c',
  'record/plan-options.c', 'record/profile-plan.c', 'record/recording.c', 'record/remote-plan.c',
  'record/tally.c', 'record/workload.c', 'remote/remote.c', 'remote/server.c', 'report/listings.c',
  'report/report.c',
)

program = executable('trace-cmd', program_sources,
  dependencies: [public_static, core],
  link_args: drop_unused,
  install: true,
)
