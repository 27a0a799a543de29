if fs.exists('completion/trace-cmd')
  install_data('completion/trace-cmd',
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endif
