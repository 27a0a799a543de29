plugin_dir = get_option('prefix') / get_option('libdir') / 'trace-cmd/plugins'
configure_file(
  input: 'version.h.in',
  output: 'version.h',
  configuration: {'VERSION': meson.project_version(), 'PLUGIN_DIR': plugin_dir},
)

core_sources = files(
  'base/buf.c', 'base/cursor.c', 'base/digits.c', 'base/error.c', 'base/escape.c', 'base/io.c',
  'base/map.c', 'base/pool.c', 'base/suggest.c', 'base/units.c', 'base/util.c',

  'codec/codec.c', 'codec/wrapper.c',

  'ring/encode.c', 'ring/page.c',

  'schema/constants.c', 'schema/conversion.c', 'schema/event.c', 'schema/expr.c', 'schema/format.c',
  'schema/lexer.c', 'schema/parse-call.c', 'schema/parse-expression.c', 'schema/parse-statement.c',
  'schema/print-fmt.c', 'schema/relocation.c', 'schema/schema.c', 'schema/symbols.c',
  'schema/syscalls.c', 'schema/tables.c', 'schema/tep-format.c', 'schema/tep.c', 'schema/text.c',
  'schema/types.c',

  'dat/chunk-table.c', 'dat/chunk.c', 'dat/damage.c', 'dat/file.c', 'dat/index.c', 'dat/input.c',
  'dat/lazy.c', 'dat/meta-schema.c', 'dat/meta.c', 'dat/read-common.c', 'dat/read-v6.c',
  'dat/read-v7.c', 'dat/salvage.c', 'dat/scan.c', 'dat/spool-assemble.c', 'dat/spool-folder.c',
  'dat/spool.c', 'dat/write-layout.c', 'dat/write-meta.c', 'dat/write-store.c', 'dat/writer.c',

  'stream/clock.c', 'stream/copy-meta.c', 'stream/copy-trim.c', 'stream/copy.c',
  'stream/filter-parse.c', 'stream/filter.c', 'stream/lane.c', 'stream/row.c', 'stream/select.c',
  'stream/stream.c', 'stream/tasks.c', 'stream/trace.c',

  'render/arguments.c', 'render/bprint.c', 'render/bridge.c', 'render/check.c',
  'render/formatter.c', 'render/labels.c', 'render/line.c', 'render/pipeline.c', 'render/plugins.c',
  'render/print-context.c', 'render/print-fields.c', 'render/print-helpers.c',
  'render/print-network.c', 'render/print-number.c', 'render/print-pointer.c',
  'render/print-value.c', 'render/printer.c', 'render/renderer.c', 'render/style.c',
  'render/twins-function.c', 'render/twins-graph.c', 'render/twins-sched.c', 'render/twins-small.c',
  'render/wakeups.c',

  'analyze/causes.c', 'analyze/describe.c', 'analyze/hist.c', 'analyze/latency-print.c',
  'analyze/latency-worst.c', 'analyze/latency.c', 'analyze/mem.c', 'analyze/paths.c',
  'analyze/percentile.c', 'analyze/profile-hook.c', 'analyze/profile-print.c',
  'analyze/profile-setup.c', 'analyze/profile.c', 'analyze/query.c', 'analyze/ranking.c',
  'analyze/samples.c', 'analyze/spans-keyed.c', 'analyze/spans-nested.c', 'analyze/spans-sched.c',
  'analyze/spans-setup.c', 'analyze/spans-stacks.c', 'analyze/spans-syscalls.c',
  'analyze/spans-tasks.c', 'analyze/spans.c', 'analyze/sql/events.c', 'analyze/sql/folds.c',
  'analyze/sql/functions.c', 'analyze/sql/groups.c', 'analyze/sql/lookup.c', 'analyze/sql/module.c',
  'analyze/sql/plan.c', 'analyze/sql/rows.c', 'analyze/sql/spans.c', 'analyze/sql/table.c',
  'analyze/summary-print.c', 'analyze/summary.c', 'analyze/table.c', 'analyze/tally.c',
  'analyze/task-state.c',

  'export/columns.c', 'export/csv.c', 'export/ctf-metadata.c', 'export/ctf.c', 'export/export.c',
  'export/flame-svg.c', 'export/flame.c', 'export/folder.c', 'export/json.c',
  'export/perfetto-events.c', 'export/perfetto-tracks.c', 'export/perfetto.c',

  'import/body.c', 'import/calls.c', 'import/draft.c', 'import/graph.c', 'import/head.c',
  'import/header.c', 'import/import.c', 'import/inferred.c', 'import/known.c', 'import/lines.c',
  'import/markup.c', 'import/output.c', 'import/pairs.c', 'import/pattern.c', 'import/perf-file.c',
  'import/perf-formats.c', 'import/perf-record.c', 'import/perf.c', 'import/prefix.c',
  'import/scan.c', 'import/sorter.c', 'import/symbols.c', 'import/tally.c', 'import/text.c',
  'import/timeline.c', 'import/typed.c', 'import/types.c',

  'kernel/clock.c', 'kernel/cpus.c', 'kernel/elf-symbol.c', 'kernel/events.c', 'kernel/features.c',
  'kernel/functions.c', 'kernel/journal.c', 'kernel/lock.c', 'kernel/metadata.c', 'kernel/plan.c',
  'kernel/presets.c', 'kernel/probe.c', 'kernel/process-map.c', 'kernel/reset.c',
  'kernel/setup-events.c', 'kernel/setup-functions.c', 'kernel/setup-settings.c', 'kernel/setup.c',
  'kernel/synthetic.c', 'kernel/tracefs.c', 'kernel/undo.c',

  'capture/crew.c', 'capture/lanes.c', 'capture/names.c', 'capture/page-queue.c',
  'capture/readers.c', 'capture/session.c', 'capture/spool-sink.c',

  'net/address.c', 'net/agent-client.c', 'net/agent.c', 'net/exchange.c', 'net/guests.c',
  'net/handshake.c', 'net/intake.c', 'net/link.c', 'net/listener.c', 'net/loss.c', 'net/message.c',
  'net/option-records.c', 'net/receiver.c', 'net/sender.c', 'net/socket.c', 'net/stamper.c',
  'net/sync.c', 'net/timeline.c', 'net/upload.c',
)

# Everything below the public API. The program and the tests link it directly.
core_includes = include_directories('.')
core_library = static_library('core', core_sources,
  include_directories: core_includes,
  dependencies: libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
core = declare_dependency(
  link_with: core_library,
  include_directories: core_includes,
  dependencies: libraries,
)
