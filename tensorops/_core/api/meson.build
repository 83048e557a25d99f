# Meson writes a target beside its meson.build, and mypy looks for this stub in this folder.
custom_target(
  input: pyx / 'api/functions.pyi.in', output: 'functions.pyi', command: render,
  depend_files: render_inputs, install: true, install_tag: 'python-runtime',
  install_dir: py.get_install_dir() / 'tensorops/_core/api',
)
