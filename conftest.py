pytest_plugins = ["pinnarena.pytest_plugin", "pytester"]
