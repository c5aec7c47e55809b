"""The data and environment of a test that runs on the faulty plugin."""

FAULTY_DATA = [
    "//tests/core:libaccel_faulty.so",
    "//:cpu_plugin",
]

FAULTY_ENV = {
    "ACCEL_BACKENDS": "faulty",
    "ACCEL_CPU_DEVICES": "2",
    "ACCEL_CPU_MEMORY_MIB": "512",
    "ACCEL_PLUGIN_PATH": "$(rootpath //tests/core:libaccel_faulty.so)",
    "FAULTY_PLUGIN_WRAPS": "$(rootpath //:cpu_plugin)",
}
