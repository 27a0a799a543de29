# Loadable plugins. They use only the public interfaces of libtraceevent and libaudit.
plugins = {'blk': []}
if audit.found()
  plugins += {'syscalls': [audit]}
endif

foreach name, needs : plugins
  shared_module('plugin_' + name, 'plugin_' + name + '.c',
    name_prefix: '',
    dependencies: [traceevent, needs],
    install: true,
    install_dir: plugin_dir,
  )
endforeach
