// What the plugin's two files share.

#ifndef EXAMPLES_PLUGIN_RAM_H_
#define EXAMPLES_PLUGIN_RAM_H_

#include "accel/plugin.h"

enum { kMaxSharedMemory = 64 << 10 };

// Stores `message` for the table's last_error, and returns `code`.
accel_code Fail(accel_code code, const char* message);

// The table's entries for modules.
uint32_t RankTarget(accel_native_device device, const char* target);
accel_code LoadModule(accel_native_device device, const accel_module_desc* desc,
                      accel_native_module* module);
void UnloadModule(accel_native_device device, accel_native_module module);
accel_code GetKernel(accel_native_device device, accel_native_module module,
                     const char* name, accel_native_kernel* kernel,
                     accel_kernel_info* info);
accel_code Launch(accel_native_device device, accel_native_stream stream,
                  accel_native_kernel kernel, const accel_launch_config* config,
                  const accel_launch_args* args);

#endif  // EXAMPLES_PLUGIN_RAM_H_
