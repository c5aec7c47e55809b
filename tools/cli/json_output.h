#ifndef TOOLS_CLI_JSON_OUTPUT_H_
#define TOOLS_CLI_JSON_OUTPUT_H_

#include <iostream>

#include "nlohmann/json.hpp"

namespace accel::cli {

using Json = nlohmann::ordered_json;

// Paths and drivers' messages need not be UTF-8; the output always is.
inline void PrintJson(const Json& json) {
  std::cout << json.dump(/*indent=*/2, ' ', /*ensure_ascii=*/false,
                         Json::error_handler_t::replace)
            << '\n';
}

}  // namespace accel::cli

#endif  // TOOLS_CLI_JSON_OUTPUT_H_
