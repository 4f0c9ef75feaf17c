# SPDX-License-Identifier: BSD-3-Clause

# To add a test, add a line to the meson.build of its folder:
#
#   tests += {'file': files('test_rules.c')}                    a cmocka program
#   tests += {'file': files('test_lanes.c'), 'engine': true}    run for cpu, and again for gpu
#   tests += {'file': files('test_live.py'), 'engine': true}    a Python unittest file
#
# Other keys:
#
#   'sources'    more sources, or a kernel (gpu/meson.build says how one is compiled)
#   'deps'       more dependencies
#   'timeout_s'  instead of 120
#   'alone'      true if nothing else may run meanwhile
#
# File names are unique across folders: test_rules.c becomes build/test/test_rules. Every program
# links the library's internal archive, app/capture and support/, and finds headers under lib/,
# app/, test/ and the project's root.

cmocka = dependency('cmocka')
test_include = include_directories('.')
test_deps = [warpline_internal, capture, cmocka]

tests = []
support_sources = []
subdir('support')
subdir('bench')
subdir('capture')
subdir('classifier')
subdir('core')
subdir('dp')
subdir('driver')
subdir('e2e')
subdir('faults') # after core, whose probes it uses
subdir('evasion')
subdir('files')
subdir('flow')
subdir('ids')
subdir('install')
subdir('literals')
subdir('ipsec')
subdir('modules')
subdir('monitor')
subdir('proto')
subdir('regex')
subdir('l7') # after regex, whose subject maker it shares
subdir('rfc2544')
subdir('scripts')
subdir('switch')
subdir('suricata')
subdir('text')

test_support = []
if support_sources.length() > 0
  test_support = static_library(
    'support',
    support_sources,
    include_directories: test_include,
    dependencies: test_deps,
  )
endif

subdir('fuzz')

# scripts/run_tests.py works from this list, so that a bundle needs no Meson.
manifest = []
foreach entry : tests
  file = entry['file'][0]
  name = fs.stem(file)
  area = fs.name(fs.parent(file))
  if fs.name(file).endswith('.c')
    executable(
      name,
      file,
      entry.get('sources', []),
      include_directories: test_include,
      link_with: test_support,
      dependencies: [test_deps, entry.get('deps', [])],
    )
  endif
  manifest += '{"file": "@0@", "engine": @1@, "timeout_s": @2@, "alone": @3@}'.format(
    area / fs.name(file),
    entry.get('engine', false),
    entry.get('timeout_s', 120),
    entry.get('alone', false),
  )
endforeach
configure_file(
  input: 'manifest.json.in',
  output: 'manifest.json',
  configuration: {'TESTS': ',\n'.join(manifest)},
)
