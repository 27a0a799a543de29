# One program in two languages: C with frame pointers, and C++ without.
add_languages('cpp', native: false)
signed_returns = host_machine.cpu_family() == 'aarch64' ? ['-mbranch-protection=pac-ret'] : []
foreach language, flags : {'c': '-fno-omit-frame-pointer', 'cpp': '-fomit-frame-pointer'}
  settings = {
    language + '_args': [flags, '-fno-optimize-sibling-calls', signed_returns],
    'override_options': ['b_sanitize=none', 'optimization=2'],
    'build_by_default': false,
  }
  test_tools += executable('burn-' + language, 'burn.' + language,
    dependencies: cc.find_library('dl', required: false),
    kwargs: settings,
  )
  test_tools += shared_module('plugin-' + language, 'plugin.' + language, kwargs: settings)
endforeach
