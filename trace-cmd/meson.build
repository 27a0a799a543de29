program_sources = run_command(list_sources, '.', check: true).stdout().split()

program = executable('trace-cmd', program_sources,
  dependencies: [public_static, core],
  link_args: drop_unused,
  install: true,
)
