install_data('completion/trace-cmd',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)

foreach unit : ['trace-cmd-agent.service', 'trace-cmd-flight.service', 'trace-cmd-listen.service']
  custom_target(unit,
    input: 'systemd' / unit,
    output: unit,
    command: ['sed', 's,=/usr/bin/,=' + get_option('prefix') / get_option('bindir') + '/,', '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('unitdir'),
  )
endforeach

install_subdir('../examples/bpf', install_dir: get_option('datadir') / 'trace-cmd')
